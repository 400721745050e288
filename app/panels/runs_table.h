#pragma once

#include "document/session.h"

namespace streamscope {

class Table;

/// The list of runs. Selecting a row shows that run, and activating it pins or unpins it.
Table* makeRunsTable(Session& session);

} // namespace streamscope
