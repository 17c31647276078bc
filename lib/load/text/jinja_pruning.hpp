#pragma once

#include "load/text/jinja_tags.hpp"

namespace mechgraph {

/// The tags that a chat of plain texts can reach, with the template's default options. Branches for tools and images
/// are left out, and so are the macros that only those call. An `if` whose outcome is known gives way to its branch.
std::vector<JinjaTag> reached_by_plain_chats(const std::vector<JinjaTag>& tags);

}  // namespace mechgraph
