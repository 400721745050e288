#pragma once

#include "document/session.h"

namespace streamscope {

class TableView;

/// The list of runs. Selecting a row shows that run, and activating it pins or unpins it.
TableView* makeRunsTable(Session& session);

} // namespace streamscope
