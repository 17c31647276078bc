#include "similarity/islands.hpp"

#include <map>
#include <numbers>
#include <optional>
#include <queue>
#include <unordered_map>

#include "base/random.hpp"

namespace mechgraph {
namespace {

using Place = Eigen::RowVector2d;
using std::numbers::pi;

constexpr Index smoothing_rounds = 60;
/// Screens and pages are wider than high.
constexpr double aspect = 2.2;

Place polar(double distance, double angle) {
  return {distance * std::cos(angle), distance * std::sin(angle)};
}

double remoteness(const Place& place) {
  return std::hypot(place[0] / aspect, place[1]);
}

/// The discs that are placed, in a grid.
class Sea {
 public:
  /// Puts a disc on the first ellipse around `target` that has room, from `distance` outwards, and there nearest the
  /// origin.
  Place put(const Place& target, double radius, double distance) {
    // Thousands of discs may want one place. Each then starts near where the last of its size found room.
    double& crowd = crowds_[{cells_of({target, 0}).front(), std::ilogb(radius)}];
    if (crowd > 20 * radius) distance = std::max(distance, 0.95 * crowd);
    for (;;) {
      const double step = std::max(radius / 5, distance / 40);
      const auto count = static_cast<Index>(2 * pi * distance / step) + 1;
      std::optional<Place> best;
      for (Index i = 0; i < count; ++i) {
        const Place place = target + polar(distance, 2 * pi * i / count).cwiseProduct(Place(aspect, 1));
        if ((!best || remoteness(place) < remoteness(*best)) && has_room({place, radius})) best = place;
      }
      if (best) {
        for (const std::int64_t cell : cells_of({*best, radius})) cells_[cell].push_back({*best, radius});
        crowd = distance;
        return *best;
      }
      distance += step;
    }
  }

 private:
  static std::vector<std::int64_t> cells_of(const Disc& disc) {
    const auto at = [&](int axis, int side) { return std::llround((disc.center[axis] + side * disc.radius) / 8); };
    std::vector<std::int64_t> cells;
    for (Index x = at(0, -1); x <= at(0, 1); ++x) {
      for (Index y = at(1, -1); y <= at(1, 1); ++y) cells.push_back(x * (Index{1} << 32) + y);
    }
    return cells;
  }

  bool has_room(const Disc& disc) const {
    const auto overlaps = [&](const Disc& other) {
      return (disc.center - other.center).norm() < disc.radius + other.radius;
    };
    const auto is_taken = [&](std::int64_t cell) {
      const auto found = cells_.find(cell);
      return found != cells_.end() && std::ranges::any_of(found->second, overlaps);
    };
    // Most places fail at their very centre.
    return !is_taken(cells_of({disc.center, 0}).front()) && std::ranges::none_of(cells_of(disc), is_taken);
  }

  std::unordered_map<std::int64_t, std::vector<Disc>> cells_;
  /// How far from a target the last disc found room, by the target's cell and the disc's size.
  std::map<std::pair<std::int64_t, int>, double> crowds_;
};

/// The next disc is always the one most tied to those that are placed.
void place_discs(const NeighborLists& neighbors, const Labels& groups, std::vector<Disc>& discs) {
  std::vector<std::map<Index, double>> ties(discs.size());
  for (Index item = 0; item < neighbors.rows(); ++item) {
    for (const Neighbor& other : neighbors[item]) {
      if (other.item < 0 || groups[other.item] == groups[item]) continue;
      ties[groups[item]][groups[other.item]] += other.similarity;
      ties[groups[other.item]][groups[item]] += other.similarity;
    }
  }
  std::vector<double> pull(discs.size());
  std::vector<Place> target(discs.size(), Place::Zero());
  std::vector<bool> is_placed(discs.size());
  std::priority_queue<std::pair<double, Index>> queue;
  for (Index group = 0; group < std::ssize(discs); ++group) queue.emplace(0, -group);
  Sea sea;
  double shore = 0;  // where the last disc without ties went
  while (!queue.empty()) {
    const Index group = -queue.top().second;
    queue.pop();
    if (is_placed[group]) continue;
    is_placed[group] = true;
    Disc& disc = discs[group];
    const double room = 1.06 * disc.radius + 0.4;
    const bool is_tied = pull[group] > 0;
    disc.center = is_tied ? sea.put(target[group] / pull[group], room, 0) : sea.put(Place::Zero(), room, 0.9 * shore);
    if (!is_tied) shore = remoteness(disc.center);
    for (const auto& [other, tie] : ties[group]) {
      // Squared, so that one strong tie outweighs many stray ones.
      pull[other] += tie * tie;
      target[other] += tie * tie * disc.center;
      queue.emplace(pull[other], -other);
    }
  }
}

/// Power iteration of a lazy random walk within each group, which tends to its spectral embedding.
Points smooth_functions(const NeighborLists& neighbors, const Labels& groups,
                        const std::vector<std::vector<Index>>& members) {
  Points values(neighbors.rows(), 2);
  Random random(0, "islands");
  for (double& value : values.reshaped()) value = random.normal();
  for (Index round = 0; round < smoothing_rounds; ++round) {
    Points sums = 1e-9 * values;
    Eigen::VectorXd weights = Eigen::VectorXd::Constant(values.rows(), 1e-9);
    for (Index item = 0; item < values.rows(); ++item) {
      for (const auto& [other, similarity] : neighbors[item]) {
        if (other < 0 || groups[other] != groups[item]) continue;
        for (const auto& [to, from] : {std::pair<Index, Index>{item, other}, {other, item}}) {
          sums.row(to).head<2>() += similarity * values.row(from).head<2>();
          weights[to] += similarity;
        }
      }
    }
    values += (sums.array().colwise() / weights.array()).matrix();
    for (const std::vector<Index>& items : members) {
      Eigen::MatrixX2d own = values(items, Eigen::placeholders::all);
      own.rowwise() -= own.colwise().mean().eval();
      own.col(0).normalize();
      own.col(1) -= own.col(0).dot(own.col(1)) * own.col(0);
      own.col(1).normalize();
      values(items, Eigen::placeholders::all) = own;
    }
  }
  return values;
}

/// Gives each item a seat, by halving both at their medians on one axis after the other.
void seat(std::span<Index> items, std::span<Place> seats, int axis, const Points& wishes, Points& points) {
  if (items.size() == 1) {
    points.row(items[0]) = seats[0];
    return;
  }
  std::ranges::sort(items, {}, [&](Index item) { return std::pair(wishes(item, axis), item); });
  std::ranges::sort(seats, {}, [&](const Place& place) { return place[axis]; });
  const std::size_t half = items.size() / 2;
  seat(items.first(half), seats.first(half), 1 - axis, wishes, points);
  seat(items.subspan(half), seats.subspan(half), 1 - axis, wishes, points);
}

}  // namespace

Islands lay_out_islands(const NeighborLists& neighbors, const Labels& groups) {
  std::vector<std::vector<Index>> members = members_of(groups);
  Islands islands{Points(neighbors.rows(), 2)};
  for (const std::vector<Index>& items : members)
    islands.discs.push_back({Place::Zero(), std::sqrt(std::ssize(items) / pi) + 0.4});
  place_discs(neighbors, groups, islands.discs);

  const Points wishes = smooth_functions(neighbors, groups, members);
  for (std::size_t group = 0; group < members.size(); ++group) {
    // The seeds of a sunflower fill a disc evenly.
    std::vector<Place> seats(members[group].size());
    for (Index i = 0; i < std::ssize(seats); ++i)
      seats[i] = islands.discs[group].center + polar(std::sqrt((i + 0.4) / pi), 2 * pi * i / std::numbers::phi);
    seat(members[group], seats, 0, wishes, islands.points);
  }
  return islands;
}

}  // namespace mechgraph
