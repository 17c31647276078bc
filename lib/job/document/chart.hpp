#pragma once

#include <optional>
#include <vector>

#include "job/document/svg.hpp"

namespace mechgraph {

struct Axis {
  enum class Scale { linear, from_zero, logarithmic, share };

  std::string label;
  Scale scale = Scale::linear;
  /// If there are categories, a value on this axis is an index into them.
  std::vector<std::string> categories;
};

struct Series {
  enum class Mark { dots, line, dashes, bars };
  struct Point {
    double x;
    double y;
    std::optional<std::pair<double, double>> interval;
  };

  /// A series without a name is left out of the legend.
  std::string name;
  Mark mark = Mark::line;
  std::vector<Point> points;
  /// Null for the next colour of the palette.
  const char* color = nullptr;
};

struct Chart {
  struct Label {
    double x;
    double y;
    std::string text;
  };

  std::string title;
  Axis x, y;
  std::vector<Series> series;
  std::vector<Label> labels;
  double width = 400;
  double height = 240;

  /// Leaves out points that an axis cannot show, such as NaN. If no point is left, there is no figure.
  std::optional<Figure> draw() const;
};

/// A matrix, from white for 0 to dark blue for its largest magnitude, or to red where that is negative. NaN is an empty
/// cell.
struct Heatmap {
  std::string title;
  /// Both axes must have categories.
  Axis columns, rows;
  std::vector<std::vector<double>> values;
  int decimals = 0;

  Figure draw() const;
};

/// "0", "1", ...
std::vector<std::string> numerals(Index count);

}  // namespace mechgraph
