#include "report/embedding_plot.hpp"

#include <cmath>

#include "report/html.hpp"

namespace mechgraph {
namespace {

constexpr double left = 56;
constexpr double right = 710;
constexpr double top = 10;
constexpr double bottom = 490;

/// From data to pixels.
class Scale {
 public:
  Scale(const Eigen::VectorXd& values, double first_pixel, double last_pixel)
      : first_pixel_(first_pixel), last_pixel_(last_pixel) {
    const double span = values.maxCoeff() - values.minCoeff();
    const double margin = span > 0 ? span / 25 : 1;
    low_ = values.minCoeff() - margin;
    high_ = values.maxCoeff() + margin;
  }

  double operator()(double value) const {
    return first_pixel_ + (value - low_) / (high_ - low_) * (last_pixel_ - first_pixel_);
  }

  /// Up to eight multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> ticks() const {
    const double least = (high_ - low_) / 8;
    const double power = std::pow(10, std::floor(std::log10(least)));
    double step = 10 * power;
    for (const double factor : {5, 2, 1}) step = factor * power >= least ? factor * power : step;
    std::vector<double> values;
    for (auto i = static_cast<Index>(std::ceil(low_ / step)); i * step <= high_; ++i) values.push_back(i * step);
    return values;
  }

 private:
  double first_pixel_, last_pixel_, low_, high_;
};

std::string axes(const Scale& x, const Scale& y) {
  std::string svg = fmt::format(R"(<rect class="axis" x="{}" y="{}" width="{}" height="{}"/>)", left, top, right - left,
                                bottom - top);
  for (const double tick : x.ticks()) {
    svg += fmt::format(R"(<text class="tick" x="{:.1f}" y="{}" text-anchor="middle">{:.3g}</text>)", x(tick),
                       bottom + 15, tick);
  }
  for (const double tick : y.ticks()) {
    svg += fmt::format(R"(<text class="tick" x="{}" y="{:.1f}" dy="4" text-anchor="end">{:.3g}</text>)", left - 6,
                       y(tick), tick);
  }
  return svg + fmt::format(R"svg(<text x="{}" y="{}" text-anchor="middle">kernel PC 1</text>
<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">kernel PC 2</text>
)svg",
                           (left + right) / 2, bottom + 34, (top + bottom) / 2);
}

}  // namespace

std::string embedding_plot(const DictionaryMap& map, const std::vector<Index>& prototypes) {
  const Points& points = map.pca.embedding;
  const Eigen::VectorXd xs = points.col(0);
  const Eigen::VectorXd ys = points.cols() > 1 ? Eigen::VectorXd(points.col(1)) : Eigen::VectorXd::Zero(points.rows());
  const Scale x(xs, left, right);
  const Scale y(ys, bottom, top);
  const double radius = std::clamp(130 / std::sqrt(points.rows()), 1.2, 5.0);

  std::vector<std::string> dots(prototypes.size());
  for (Index i = 0; i < points.rows(); ++i) {
    dots[map.clusters[i]] +=
        fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}"><title>feature {}</title></circle>)", x(xs[i]),
                    y(ys[i]), radius, map.feature_ids[i]);
  }
  std::string groups;
  std::string badges;
  for (Index cluster = 0; cluster < std::ssize(prototypes); ++cluster) {
    groups += fmt::format("<g fill=\"{}\" fill-opacity=\"0.7\">{}</g>\n", group_color(cluster), dots[cluster]);
    badges += fmt::format(R"(<text class="badge" x="{:.1f}" y="{:.1f}" dx="5" dy="-5">{}</text>)",
                          x(xs[prototypes[cluster]]), y(ys[prototypes[cluster]]), cluster);
  }
  return fmt::format(R"(<svg viewBox="0 0 720 530" role="img" aria-label="Features by cluster">{}{}{}</svg>)",
                     axes(x, y), groups, badges);
}

}  // namespace mechgraph
