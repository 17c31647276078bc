#include "job/document/chart.hpp"

#include <algorithm>
#include <cmath>

#include "base/ragged.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

using Mark = Series::Mark;
using enum Axis::Scale;
using enum Svg::Anchor;

constexpr double left = 66;
constexpr double top = 14;

bool can_show(const Axis& axis, double value) {
  return std::isfinite(value) && (axis.scale != logarithmic || value > 0);
}

/// Maps an axis's values to pixels.
class Ruler {
 public:
  struct Tick {
    double value;
    std::string text;
  };

  Ruler(const Axis& axis, std::vector<double> values, double first_pixel, double last_pixel)
      : axis_(&axis), first_pixel_(first_pixel), last_pixel_(last_pixel) {
    are_whole_ = std::ranges::all_of(values, [](double value) { return value == std::round(value); });
    if (axis.scale == from_zero || axis.scale == share) values.push_back(0);
    const auto [least, most] = std::ranges::minmax(values);
    const double span = warp(most) - warp(least);
    const double margin = span > 0 ? span / 20 : 0.5;
    low_ = least == 0 && axis.scale != linear ? 0 : warp(least) - margin;
    high_ = warp(most) + margin;
    if (axis.categories.empty()) return;
    low_ = -0.5;
    high_ = std::ssize(axis.categories) - 0.5;
  }

  double operator()(double value) const {
    return std::lerp(first_pixel_, last_pixel_, (warp(value) - low_) / (high_ - low_));
  }

  /// Of more categories than `most`, only some get one.
  std::vector<Tick> ticks(Index most = 30) const {
    std::vector<Tick> ticks;
    const Index count = std::ssize(axis_->categories);
    for (Index i = 0; i < count; i += ceil_div(count, most)) ticks.push_back({1.0 * i, axis_->categories[i]});
    if (count > 0) return ticks;
    for (const double value : axis_->scale == logarithmic && high_ - low_ > 0.8 ? decades() : round_values()) {
      const bool is_large_count = std::abs(value) >= 1000 && std::abs(value) < 1e12 && value == std::round(value);
      ticks.push_back({value, is_large_count ? with_commas(std::llround(value)) : fmt::format("{:.6g}", value)});
      if (axis_->scale == share) ticks.back().text = fmt::format("{:.4g}%", 100 * value);
    }
    return ticks;
  }

 private:
  double warp(double value) const { return axis_->scale == logarithmic ? std::log10(value) : value; }
  double unwarp(double value) const { return axis_->scale == logarithmic ? std::pow(10, value) : value; }

  /// Up to seven multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> round_values() const {
    const double least = std::max((unwarp(high_) - unwarp(low_)) / 7, are_whole_ && axis_->scale != share ? 1 : 0.0);
    const double power = std::pow(10, std::floor(std::log10(least)));
    double step = 10 * power;
    for (const double factor : {5, 2, 1}) step = factor * power >= least ? factor * power : step;
    std::vector<double> values;
    const double first = std::ceil(unwarp(low_) / step);
    for (int i = 0; i < 8 && (first + i) * step <= unwarp(high_); ++i) values.push_back((first + i) * step);
    return values;
  }

  std::vector<double> decades() const {
    std::vector<double> values;
    for (auto power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
      for (const double factor : {1, 2, 5}) {
        const double value = factor * std::pow(10, power);
        if (warp(value) >= low_ && warp(value) <= high_ && (factor == 1 || high_ - low_ < 2.5)) values.push_back(value);
      }
    }
    return values;
  }

  const Axis* axis_;
  double first_pixel_, last_pixel_, low_ = 0, high_ = 0;
  bool are_whole_ = false;
};

double widest(const std::vector<std::string>& texts) {
  double width = 0;
  for (const std::string& text : texts) width = std::max(width, text_width(text));
  return width;
}

/// The lowest and the highest of 0 and the values that are not NaN.
std::pair<double, double> range_with_zero(const std::vector<std::vector<double>>& rows) {
  std::pair<double, double> range{0, 0};
  for (const std::vector<double>& row : rows) {
    for (const double value : row) range = {std::fmin(range.first, value), std::fmax(range.second, value)};
  }
  return range;
}

/// Returns the height that the ticks and the label take.
double draw_bottom_axis(Svg& svg, const Axis& axis, const Ruler& x, double middle_x, double bottom, double width) {
  const std::vector<Ruler::Tick> ticks = x.ticks();
  const double longest = widest(column(ticks, &Ruler::Tick::text));
  const bool slants = (longest + 4) * std::ssize(ticks) > width;
  for (const auto& [value, text] : ticks)
    svg.text(x(value), bottom + 12, text, {.anchor = slants ? end : middle, .rotation = slants ? -50.0 : 0});
  const double height = slants ? 24 + 0.77 * longest : 32;
  svg.text(middle_x, bottom + height, axis.label, {.size = 12});
  return height + 12;
}

/// Bars, and dots over categories, stand side by side: `shift` and `slot` are in pixels.
void draw_series(Svg& svg, const Series& series, const Ruler& x, const Ruler& y, double shift, double slot,
                 double dot) {
  std::string line;
  std::string dots;
  for (const auto& [at, value, interval] : series.points) {
    const double px = x(at) + shift;
    line += fmt::format("{}{:.1f} {:.1f}", line.empty() ? 'M' : 'L', px, y(value));
    dots += fmt::format("M{:.1f} {:.1f}h.01", px, y(value));
    if (series.mark == Mark::bars) {
      svg.add(R"(<path d="M{:.1f} {:.1f}V{:.1f}" stroke="{}" stroke-width="{:.1f}"/>)", px, y(0), y(value),
              series.color, 0.92 * slot);
    }
    if (interval) {
      svg.add(R"(<path d="M{:.1f} {:.1f}V{:.1f}m-3 0h6M{:.1f} {:.1f}h6" stroke="{}"/>)", px, y(interval->first),
              y(interval->second), px - 3, y(interval->first), series.color);
    }
  }
  if (series.mark == Mark::line || series.mark == Mark::dashes) {
    svg.add(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.6"{}/>)", line, series.color,
            series.mark == Mark::dashes ? R"( stroke-dasharray="5 3")" : "");
  }
  if (series.mark == Mark::dots || (series.mark == Mark::line && series.points.size() <= 30)) {
    svg.add("<path d=\"{}\" stroke=\"{}\" stroke-width=\"{:.1f}\" stroke-linecap=\"round\"/>\n", dots, series.color,
            series.mark == Mark::dots ? dot : 5);
  }
}

/// Returns the legend's width. It lists only the series that fit beside the plot.
double draw_legend(Svg& svg, const std::vector<Series>& all, double x, double height) {
  std::vector<std::string> names;
  for (const Series& series : all) {
    const double y = top + 8 + 16.0 * std::ssize(names);
    if (series.name.empty() || y > top + height) continue;
    names.push_back(series.name);
    const bool is_line = series.mark == Mark::line || series.mark == Mark::dashes;
    svg.add(R"(<path d="M{:.1f} {:.1f}h14" stroke="{}" stroke-width="{}"{}/>)", x, y, series.color, is_line ? 2 : 9,
            series.mark == Mark::dashes ? R"( stroke-dasharray="5 3")" : "");
    svg.text(x + 20, y, series.name, {.anchor = start});
  }
  return names.empty() ? 0 : 24 + widest(names);
}

}  // namespace

std::optional<Figure> Chart::draw() const {
  std::vector<Series> shown = series;
  std::vector<double> xs;
  std::vector<double> ys;
  Index colors = 0;
  for (Series& one : shown) {
    if (one.color == nullptr) one.color = group_color(colors++);
    std::erase_if(one.points, [&](const Series::Point& at) { return !can_show(x, at.x) || !can_show(y, at.y); });
    for (const Series::Point& point : one.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
      if (point.interval) ys.insert(ys.end(), {point.interval->first, point.interval->second});
    }
  }
  if (xs.empty()) return std::nullopt;
  const Ruler across(x, xs, left, left + width);
  const Ruler up(y, ys, top + height, top);

  Svg svg;
  for (const auto& [value, text] : up.ticks()) {
    svg.add(R"(<path d="M{} {:.1f}h{}" stroke="#e6e9ec"/>)", left, up(value), width);
    svg.text(left - 6, up(value), text, {.anchor = end});
  }
  svg.add(R"(<path d="M{} {}v{}h{}" fill="none" stroke="{}"/>)", left, top, height, width, ink);
  svg.text(12, top + height / 2, y.label, {.size = 12, .rotation = -90});
  const double below = draw_bottom_axis(svg, x, across, left + width / 2, top + height, width);

  const auto dodges = [&](const Series& one) {
    return !x.categories.empty() && (one.mark == Mark::bars || one.mark == Mark::dots);
  };
  const Index dodging = std::ranges::count_if(shown, dodges);
  const double slot = 0.8 * width / std::max<Index>(std::ssize(x.categories) * dodging, 1);
  const double dot = std::clamp(0.4 * width / std::sqrt(xs.size()), 1.6, 7.0);
  Index place = 0;
  for (const Series& one : shown)
    draw_series(svg, one, across, up, dodges(one) ? slot * (place++ - (dodging - 1) / 2.0) : 0, slot, dot);
  for (const Label& label : labels) svg.text(across(label.x), up(label.y), label.text, {.size = 14, .halo = true});
  const double beside = draw_legend(svg, shown, left + width + 14, height);
  return svg.finish(left + width + 22 + beside, top + height + below, title);
}

Figure Heatmap::draw() const {
  const double cell = std::clamp(420.0 / std::ssize(columns.categories), 6.0, 40.0);
  const double margin = 34 + widest(rows.categories);
  const double width = cell * std::ssize(columns.categories);
  const double height = cell * std::ssize(rows.categories);
  const Ruler across(columns, {0}, margin, margin + width);
  const Ruler down(rows, {0}, top, top + height);
  const std::pair range = range_with_zero(values);
  const double highest = std::max(range.second, -range.first);
  const bool is_signed = range.first < 0;

  Svg svg;
  const auto fill = [&](double x, double y, double size, double value) {
    const double depth = highest > 0 ? std::abs(value) / highest : 0;
    const std::array<double, 3> dark = value < 0 ? std::array{178.0, 58.0, 0.0} : std::array{8.0, 64.0, 129.0};
    const auto mix = [&](double light, std::size_t part) {
      return std::lround(std::lerp(light, dark.at(part), depth));
    };
    svg.add(R"(<rect x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{2:.1f}" fill="#{3:02x}{4:02x}{5:02x}"/>)",
            x - size / 2, y - size / 2, size, mix(244, 0), mix(248, 1), mix(252, 2));
    return depth;
  };
  for (Index row = 0; row < std::ssize(values); ++row) {
    for (Index column = 0; column < std::ssize(values[row]); ++column) {
      const double value = values[row][column];
      if (std::isnan(value)) continue;
      const double depth = fill(across(column), down(row), cell - 1, value);
      const std::string text = fmt::format("{:.{}f}", value, decimals);
      // In a signed map most cells are noise around 0, of either sign.
      if (is_signed && parse_number(text) == 0) continue;
      if (text_width(text, 9) < cell - 2)
        svg.text(across(column), down(row), text, {.size = 9, .color = depth > 0.55 ? "#fff" : ink});
    }
  }
  for (const int step : {0, 1, 2}) {
    const double value = highest * (is_signed ? 1 - step : 1 - step / 2.0);
    fill(margin + width + 20, top + 8 + 16 * step, 13, value);
    svg.text(margin + width + 32, top + 8 + 16 * step, fmt::format("{:.3g}", value), {.anchor = start});
  }
  for (const auto& [value, text] : down.ticks(std::max<Index>(std::llround(height / 12), 1)))
    svg.text(margin - 6, down(value), text, {.anchor = end});
  svg.text(12, top + height / 2, rows.label, {.size = 12, .rotation = -90});
  const double below = draw_bottom_axis(svg, columns, across, margin + width / 2, top + height, width);
  return svg.finish(margin + width + 76, top + height + below, title);
}

std::vector<std::string> numerals(Index count) {
  std::vector<std::string> texts(count);
  for (Index i = 0; i < count; ++i) texts[i] = std::to_string(i);
  return texts;
}

}  // namespace mechgraph
