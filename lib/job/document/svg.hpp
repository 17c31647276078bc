#pragma once

#include <fmt/format.h>

#include <array>
#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// Okabe and Ito's colours without black, and three of Paul Tol's: both sets are made for colour-blind readers.
inline constexpr std::array palette{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
                                    "#d55e00", "#332288", "#d6c72e", "#882255", "#999999"};
inline constexpr const char* ink = "#1c2128";

/// The colours repeat, so a figure with more groups than `palette` must also label them.
inline const char* group_color(Index group) {
  return palette.at(group % palette.size());
}

struct Figure {
  std::string title;
  std::string svg;
};

/// A drawing that stands alone: it has no style sheet, and its text stays text for an editor.
class Svg {
 public:
  enum class Anchor { start, middle, end };
  struct Style {
    Anchor anchor = Anchor::middle;
    double size = 11;
    double rotation = 0;
    const char* color = ink;
    /// Gives the text a white outline, so that it can be read over marks.
    bool halo = false;
  };

  /// Adds markup without escaping it. Text from outside must go through `text`.
  template <typename... Args>
  void add(fmt::format_string<Args...> markup, Args&&... args) {
    fmt::format_to(std::back_inserter(body_), markup, std::forward<Args>(args)...);
  }
  /// `y` is the middle of the line.
  void text(double x, double y, std::string_view text, const Style& style);
  Figure finish(double width, double height, std::string title) const;

 private:
  std::string body_;
};

/// An estimate of the text's width at this font size.
double text_width(std::string_view text, double size = 11);

}  // namespace mechgraph
