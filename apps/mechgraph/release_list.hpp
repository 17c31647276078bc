#pragma once

#include "command.hpp"

namespace mechgraph {

/// The releases in which `search_releases` finds something: all of them, without words. One release, or a few
/// dictionaries, are listed by their ids.
Result list_releases(const std::string& words);

}  // namespace mechgraph
