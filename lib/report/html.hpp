#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Safe as the text of an element or of a quoted attribute. All outside text goes through this.
std::string escape_html(std::string_view text);

/// A token with its spaces and control characters made visible, cut to `max_characters`, and escaped.
std::string token_label(std::string_view token, Index max_characters);

/// A colour for each of any number of groups.
std::string group_color(Index group);
std::string color_swatch(Index group);

// These take HTML.
std::string definition_list(const std::vector<std::pair<std::string, std::string>>& entries);
/// The first row is the header.
std::string html_table(const std::vector<std::vector<std::string>>& rows);
/// A whole page that loads nothing and runs nothing.
std::string html_page(std::string_view title, std::string_view body);

}  // namespace mechgraph
