#pragma once

#include "explain/recording.h"
#include "explain/snippet.h"

// What a trace shows of the code behind a wait, by which its snippet is chosen.
namespace streamscope {

/// What the program is written in. Where it uses two libraries, the one whose work `near` is.
Library libraryOf(const Recording& recording, WorkIndex near);

/// Upload or Download for a call that makes such a copy, or is the synchronize that ends one. BothWays where
/// the waits that share its blame go the other way too. Otherwise None.
Evidence copyEvidenceAt(const Recording& recording, CommandIndex index);

/// Whether every allocation that `cause` is blamed for is a plain cudaMalloc.
bool allocatesPlainly(const Recording& recording, Cause cause);

/// How many hardware queues the work of this one's kind and GPU went through.
std::size_t queuesInUseLike(const Recording& recording, WorkIndex index);

} // namespace streamscope
