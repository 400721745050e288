#pragma once

#include "trace/memory_use.h"

namespace streamscope {

class JsonWriter;

/// "6.2 GiB in use, 11.9 GiB held, of 79.6 GiB". What is unknown or adds nothing is left out.
std::string memoryText(Bytes inUse, Bytes held, Bytes capacity);

/// The few largest, each as its short site and its size, and then the rest together.
std::vector<std::vector<std::string>> ownerRows(const MemoryPeak& peak);

/// The keys of `stats --json`.
void writeMemory(JsonWriter& json, const std::optional<MemoryPeak>& peak);

} // namespace streamscope
