#pragma once

#include "document/recent_commands.h"
#include "record/client/program_recording.h"

class QWidget;

namespace streamscope {

/// File > Record a program. It opens on the last command, and remembers the one that is started.
void askWhatToRecord(QWidget* parent, RecentCommands& recent, std::function<void(RecordRequest)> chosen);

} // namespace streamscope
