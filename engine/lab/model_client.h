#pragma once

#include "base/descriptor.h"
#include "lab/lab.h"
#include "lab/model/prediction.h"
#include "protocol/live_view.h"

namespace streamscope {

/// One request on the model, as seen from the Lab's thread. Where someone watches, or the request has no
/// end, it lets the predicted records out at the pace at which a GPU would.
class ModelClient {
public:
    /// Throws InputError.
    ModelClient(RequestId id, RunRequest request, const LabListener& listener);

    /// Goes on for a short while. False once the request has ended.
    bool pump(const Doorbell& doorbell);
    /// Ends the request now.
    void stop();

private:
    struct Pass {
        TraceBuilder builder;
        std::optional<Predictor> predictor;
        Stretch stretch;
        std::size_t spansOut = 0;
        std::size_t memoryOut = 0;
        std::size_t poolsOut = 0;
        std::vector<Span> running;
        Time origin; ///< On the monotonic clock.
        Time reached;
    };

    void beginPass();
    void nextStretch();
    void releaseUntil(Time now);
    void endPass(Ending ending);
    bool advance();

    RequestId m_id;
    RunRequest m_request;
    const LabListener& m_listener;
    DeviceProfile m_profile;
    bool m_isEndless;
    bool m_isPaced;
    std::unique_ptr<Pass> m_pass;
    std::uint32_t m_passesBegun = 0;
    Time m_nextPassAt;
    LiveView m_view;
};

} // namespace streamscope
