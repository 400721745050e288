#pragma once

#include "protocol/local_socket.h"
#include "record/collector/merged_trace.h"
#include "record/collector/recorded_program.h"

#include <list>

namespace streamscope {

/// One recording, from the viewer's order to the program's exit status. It never waits for the viewer while
/// the program runs: records that do not fit its backlog are counted instead. The program outlives both the
/// recording and the viewer.
class Collector {
public:
    Collector(Descriptor commands, Descriptor output, std::vector<Descriptor> lentStreams);

    /// Returns once all has been sent or the viewer has gone, and the program needs us no more.
    void serve();

private:
    struct Connection {
        Connection(Descriptor accepted, MergedTrace& trace) : socket(std::move(accepted)), feed(trace) {}
        Descriptor socket;
        MergedTrace::Feed feed;
        std::optional<SwapSet> toldSwaps;
        std::string unsent;
    };

    void start(const RecordOrder& order);
    void obey(const Command& command);
    void readCommands();
    void exchange();
    void tellSwaps(Connection& connection) const;
    void receive(Connection& connection);
    void forwardOutput(Descriptor& stream, NoticeKind kind);
    bool isOver();
    void stopRecording();
    void endTrace();
    Ending endingAfterExit();
    void sendRest();

    Descriptor m_commands;
    Descriptor m_output;
    std::vector<Descriptor> m_lentStreams;
    CommandReader m_reader;
    std::string m_backlog;
    RecordWriter m_writer;
    LocalListener m_listener;
    RecorderBrief m_brief;
    std::optional<RecordedProgram> m_program;
    std::optional<MergedTrace> m_trace; ///< None once it has ended.
    std::list<Connection> m_connections;
    std::optional<Time> m_stoppedAt;
    std::optional<SwapSet> m_wantedSwaps; ///< None until the viewer changes them.
    bool m_isEndedByUser = false;
    std::optional<Time> m_exitedAt;
    Time m_lastTick;
};

} // namespace streamscope
