#pragma once

#include "analysis/recording.h" // For throwIfStopped().
