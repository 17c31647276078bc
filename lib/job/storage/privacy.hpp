#pragma once

#include <vector>

#include "base/writing.hpp"

namespace mechgraph {

/// The permissions that results in `folder` must lack, so that nobody can read them who cannot read all of `inputs`.
/// The folders on the way to an input count, but for those that hold `folder` too.
Permissions withheld_by(const std::vector<Path>& inputs, const Path& folder);

}  // namespace mechgraph
