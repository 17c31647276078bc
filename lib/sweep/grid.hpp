#pragma once

#include <map>

#include "io/ini.hpp"
#include "sweep/results/summary.hpp"

namespace mechgraph {

/// One point of a grid.
struct GridPoint {
  /// The options that vary, with their values at this point.
  std::vector<Assignment> varied;
  /// `varied`, and the options that all points share.
  std::vector<Assignment> all;

  /// The name of the point's folder: readable, and the same for the same values however the grid grows.
  std::string name() const;
};

/// Values for a command's options, some of which vary. They are kept as text, and checked when a point is used.
///
/// The points are the cross product of the axes, which are in the order of their options' names, the last changing
/// fastest. So a point's number does not depend on the order of a config's lines.
class Grid {
 public:
  static constexpr Index max_points = 100'000;

  /// For each of `targets` an option NAME, and vary.NAME for a list of values. Also `together`. All point into this
  /// grid.
  Options options(const Options& targets);

  /// Refuses lists that should vary together but differ in length, a point twice, and too many points.
  std::vector<GridPoint> points() const;

 private:
  using Values = std::map<std::string, std::vector<std::string>>;

  /// For each axis, the names of its options.
  std::vector<std::vector<std::string>> axes() const;

  Values fixed_;
  Values varied_;
  std::vector<std::string> together_;
};

/// Parses a list such as "0-3,7". Refuses a number that is not below `count`.
std::vector<Index> parse_ranges(std::string_view text, Index count);
}  // namespace mechgraph
