#pragma once

#include "trace/records.h"

#include <string_view>

// The driver's moves of unified memory. A trace holds them as copies that are known by their names.
namespace streamscope {

constexpr std::string_view pageMigrationName(CopyDirection direction)
{
    if (direction == CopyDirection::HostToDevice)
        return "page migration to device";
    return direction == CopyDirection::DeviceToHost ? "page migration to host" : "page migration to peer";
}

constexpr bool isPageMigration(const SpanDetail& detail, std::string_view name)
{
    return detail.kind == SpanKind::Copy && name == pageMigrationName(detail.direction);
}

} // namespace streamscope
