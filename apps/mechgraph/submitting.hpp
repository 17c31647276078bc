#pragma once

#include "command.hpp"

namespace mechgraph {

struct SendSettings {
  bool dry_run = false;
  bool check_space = true;
};

/// The nodes that a site file asks for.
Platform platform_of(const Site& site);

/// Refuses jobs whose results would not fit on the disk, submits them, and says what was sent. Not collective.
Result send(const Site& site, const PlannedJob& planned, const SendSettings& settings);

}  // namespace mechgraph
