#pragma once

#include "lab/model/memory_model.h"

namespace streamscope {

/// Turns a workload's steps into the CUDA calls that the lab makes for them, at a profile's costs.
class StepModel {
public:
    /// Throws InputError for what that GPU would refuse, or the profile has not measured.
    StepModel(const Workload& workload, const DeviceProfile& profile, ProgramWriter& writer);

    Bytes standingMemory() const { return m_memory.standing(); }

    void issue(const Step& step, StreamIndex stream);
    /// One graph of these steps, all of one stream.
    void launchGraph(std::span<const Step* const> steps, StreamIndex stream);
    /// The same, made before its launch and destroyed after it.
    void launchNewGraph(std::span<const Step* const> steps, StreamIndex stream);
    void synchronize(SyncScope scope, StreamIndex stream);

private:
    std::string_view nameOfStep(const Step& step);
    std::int64_t wavesOf(const LaunchShape& shape) const;
    LaunchShape shapeOf(const Step& step) const;
    Duration memoryTime(const Step& step, const LaunchShape& shape, Bytes size) const;
    Piece pieceOf(const Step& step, StreamIndex stream);
    Duration callCost(Cost cost) const;
    void addWork(HostCommand& command, StreamSlot slot, const Piece& piece);
    static void awaitOwnWork(HostCommand& command, Duration tail);

    void launch(StreamSlot slot, const Piece& piece, CommandIndex since = noIndex);
    void launchOwnKernel(const Step& step, StreamSlot slot, const Piece& piece);
    void copy(StreamSlot slot, Piece piece, bool isAsync);
    void fillBytes(StreamSlot slot, const Piece& piece, bool isAsync);
    void callback(const Step& step, StreamSlot slot);
    void issueAlgorithm(const Step& step, StreamSlot slot, Bytes size);
    void runThrust(const Step& step, StreamIndex stream);
    void makeDeviceVector(const Step& step, Bytes size);
    void recordEvent(std::uint32_t event, StreamSlot slot);
    void waitFor(std::string_view call, HostCommand command, StreamSlot released);
    void synchronizeStream(StreamSlot slot);

    const Knobs& m_knobs;
    const DeviceProfile& m_profile;
    ProgramWriter& m_writer;
    MemoryModel m_memory;
    std::vector<bool> m_pinsEachTime; ///< For each stream.
    std::map<const Step*, std::string> m_names;
    std::map<StreamSlot, Duration> m_workSinceCallback;
    std::vector<CallbackApi> m_callbackApisUsed;
    int m_poolThreads;
    int m_nextPoolThread = 0;
    bool m_hasLoadedCode = false;
};

} // namespace streamscope
