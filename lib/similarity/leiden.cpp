#include "similarity/leiden.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>

#include "similarity/huge_pages.hpp"

namespace mechgraph {
namespace {

/// The weight from one node to each group, in a table that is reused.
class LinkSums {
 public:
  explicit LinkSums(Index groups) : weights_(groups) {}

  void add(std::int32_t group, double weight) {
    if (weights_[group] == 0) groups_.push_back(group);
    weights_[group] += weight;
  }
  double operator[](std::int32_t group) const { return weights_[group]; }
  const std::vector<std::int32_t>& groups() const { return groups_; }
  void clear() {
    for (const std::int32_t group : groups_) weights_[group] = 0;
    groups_.clear();
  }

 private:
  std::vector<double> weights_;
  std::vector<std::int32_t> groups_;
};

std::vector<double> degrees_of(const Network& network) {
  std::vector<double> degrees(network.rows());
  for (Index node = 0; node < network.rows(); ++node) {
    for (const Link& link : network[node]) degrees[node] += link.weight;
  }
  return degrees;
}

Labels singletons(Index count) {
  Labels labels(count);
  std::iota(labels.begin(), labels.end(), 0);
  return labels;
}

/// A network whose nodes stand for groups of items. Links within a node count only in its degree.
struct Level {
  const Network* network;
  std::vector<double> degrees;
  /// The resolution over the sum of the degrees.
  double penalty;

  Index size() const { return network->rows(); }
  std::span<const Link> links(Index node) const { return (*network)[node]; }
  /// Up to a constant factor, what modularity gains when two groups become one.
  double gain(double weight, double degree, double other_degree) const {
    return weight - penalty * degree * other_degree;
  }
  /// The summed degrees of each group. There are never more groups than nodes.
  std::vector<double> totals(const Labels& groups) const {
    std::vector<double> sums(size());
    for (Index node = 0; node < size(); ++node) sums[groups[node]] += degrees[node];
    return sums;
  }
};

/// Moves each node to its best community, and then visits again those whose surroundings have changed.
void move_nodes(const Level& level, Labels& communities, Random& random) {
  std::vector<double> totals = level.totals(communities);
  std::vector<Index> sizes(level.size());
  for (const std::int32_t community : communities) ++sizes[community];
  Labels unused = singletons(level.size());
  std::erase_if(unused, [&](std::int32_t community) { return sizes[community] > 0; });

  const std::vector<Index> order = random.permutation(level.size());
  std::deque<Index> queue(order.begin(), order.end());
  std::vector<bool> queued(level.size(), true);
  LinkSums sums(level.size());
  for (; !queue.empty(); queue.pop_front(), sums.clear()) {
    const Index node = queue.front();
    queued[node] = false;
    const double degree = level.degrees[node];
    const std::int32_t old = communities[node];
    for (const Link& link : level.links(node)) sums.add(communities[link.item], link.weight);
    // The margin keeps rounding from moving a node to and fro.
    std::pair best{level.gain(sums[old], degree, totals[old] - degree) + 1e-9 * degree, old};
    if (best.first < 0 && sizes[old] > 1) best = {0, unused.back()};
    for (const std::int32_t other : sums.groups()) {
      const double gain = level.gain(sums[other], degree, totals[other]);
      if (other != old && gain > best.first) best = {gain, other};
    }
    const std::int32_t chosen = best.second;
    if (chosen == old) continue;

    if (sizes[chosen]++ == 0) unused.pop_back();
    if (--sizes[old] == 0) unused.push_back(old);
    totals[old] -= degree;
    totals[chosen] += degree;
    communities[node] = chosen;
    for (const Link& link : level.links(node)) {
      if (communities[link.item] == chosen || queued[link.item]) continue;
      queued[link.item] = true;
      queue.push_back(link.item);
    }
  }
}

/// Cuts each community into connected parts, grown from single nodes. Only what is well tied to the rest of its
/// community may merge.
Labels refine(const Level& level, const Labels& communities, Random& random) {
  const std::vector<double> community_totals = level.totals(communities);
  Labels parts = singletons(level.size());
  std::vector<double> totals = level.degrees;
  std::vector<double> to_rest(level.size());
  for (Index node = 0; node < level.size(); ++node) {
    for (const Link& link : level.links(node)) {
      if (communities[link.item] == communities[node]) to_rest[node] += link.weight;
    }
  }
  // A part has the number of the node that it grew from.
  const auto is_well_tied = [&](Index part) {
    return level.gain(to_rest[part], totals[part], community_totals[communities[part]] - totals[part]) >= 0;
  };
  std::vector<bool> grown(level.size());
  LinkSums sums(level.size());
  for (const Index node : random.permutation(level.size())) {
    if (grown[node] || !is_well_tied(node)) continue;
    for (const Link& link : level.links(node)) {
      if (communities[link.item] == communities[node]) sums.add(parts[link.item], link.weight);
    }
    std::pair<double, std::int32_t> best{0, -1};
    for (const std::int32_t part : sums.groups()) {
      const double gain = level.gain(sums[part], level.degrees[node], totals[part]);
      if (gain >= best.first && is_well_tied(part)) best = {gain, part};
    }
    if (const std::int32_t part = best.second; part >= 0) {
      parts[node] = part;
      grown[part] = true;
      totals[part] += level.degrees[node];
      to_rest[part] += to_rest[node] - 2 * sums[part];
    }
    sums.clear();
  }
  return numbered_by_size(parts);
}

Network aggregate(const Level& level, const Labels& parts) {
  Network merged;
  LinkSums sums(level.size());
  for (const std::vector<Index>& nodes : members_of(parts)) {
    for (const Index node : nodes) {
      for (const Link& link : level.links(node)) {
        if (parts[link.item] != parts[node]) sums.add(parts[link.item], link.weight);
      }
    }
    for (const std::int32_t part : sums.groups()) merged.values.push_back({part, static_cast<float>(sums[part])});
    merged.end_row();
    sums.clear();
  }
  return merged;
}

/// One iteration of the algorithm, from these communities.
Labels improve(Level level, Labels communities, Random& random) {
  Labels node_of_item = singletons(level.size());
  Network coarse;
  while (true) {
    move_nodes(level, communities, random);
    communities = numbered_by_size(communities);
    const Labels parts = refine(level, communities, random);
    if (group_count(parts) == level.size()) return numbered_by_size(node_of_item);
    Labels merged(group_count(parts));
    for (Index node = 0; node < level.size(); ++node) merged[parts[node]] = communities[node];
    for (std::int32_t& node : node_of_item) node = parts[node];
    communities = std::move(merged);
    level.degrees = level.totals(parts);
    coarse = aggregate(level, parts);
    level.network = &coarse;
    level.degrees.resize(level.size());
  }
}

/// For a similarity that is not negative: the nearer has the higher number.
std::uint64_t nearness(const Neighbor& neighbor) {
  return std::uint64_t{std::bit_cast<std::uint32_t>(neighbor.similarity)} << 32 |
         ~static_cast<std::uint32_t>(neighbor.item);
}

/// For each of an item's neighbours, whether it lacks the item in its own list. The binary searches of those lists go
/// in step, so that their waits for memory overlap.
void find_one_way(const NeighborLists& neighbors, std::int32_t item, std::vector<const Neighbor*>& found,
                  char* is_one_way) {
  const std::span<const Neighbor> own = neighbors[item];
  found.clear();
  for (auto each = own.begin(); each != own.end() && each->item >= 0; ++each)
    found.push_back(neighbors[each->item].data());
  for (Index left = neighbors.count; left > 1; left -= left / 2) {
    for (std::size_t i = 0; i < found.size(); ++i)
      found[i] += static_cast<Index>(nearness(found[i][left / 2]) >= nearness({item, own[i].similarity})) * (left / 2);
  }
  for (std::size_t i = 0; i < found.size(); ++i) is_one_way[i] = static_cast<char>(found[i]->item != item);
}

}  // namespace

Network neighbor_network(const NeighborLists& neighbors) {
  // By place among the lists: whether the neighbour lacks the item in its own list, and so needs the link too.
  std::vector<char> is_one_way(neighbors.values.size());
  std::vector<std::int32_t> lengths(neighbors.rows());
  std::vector<const Neighbor*> scratch;
  for (std::int32_t item = 0; item < neighbors.rows(); ++item) {
    char* flags = &is_one_way[item * neighbors.count];
    find_one_way(neighbors, item, scratch, flags);
    lengths[item] += static_cast<std::int32_t>(scratch.size());
    for (Index i = 0; i < std::ssize(scratch); ++i) lengths[neighbors[item][i].item] += flags[i];
  }
  Network network;
  for (const std::int32_t length : lengths) network.offsets.push_back(network.total() + length);
  network.values = filled_in_huge_pages<Link>(network.total());
  std::vector<Index> next = network.offsets;
  for (std::int32_t item = 0; item < neighbors.rows(); ++item) {
    for (Index place = item * neighbors.count; place < (item + 1) * neighbors.count; ++place) {
      const auto [other, similarity] = neighbors.values[place];
      if (other >= 0) network.values[next[item]++] = {other, similarity};
      if (is_one_way[place] != 0) network.values[next[other]++] = {item, similarity};
    }
  }
  return network;
}

Labels leiden(const Network& network, double resolution, Random random, Index most_iterations) {
  Labels best = singletons(network.rows());
  if (network.total() == 0) return best;
  const std::vector<double> degrees = degrees_of(network);
  const Level items{&network, degrees, resolution / std::accumulate(degrees.begin(), degrees.end(), 0.0)};
  for (double quality = modularity(network, best, resolution); most_iterations > 0; --most_iterations) {
    const Labels next = improve(items, best, random);
    const double next_quality = modularity(network, next, resolution);
    if (next_quality > quality) best = next;
    if (next_quality < quality + 1e-4) break;
    quality = next_quality;
  }
  return best;
}

double modularity(const Network& network, const Labels& communities, double resolution) {
  std::vector<double> totals(group_count(communities));
  double inside = 0;
  double all = 0;
  for (Index node = 0; node < network.rows(); ++node) {
    for (const Link& link : network[node]) {
      if (communities[link.item] == communities[node]) inside += link.weight;
      totals[communities[node]] += link.weight;
      all += link.weight;
    }
  }
  if (all == 0) return 0;
  return inside / all -
         resolution * std::inner_product(totals.begin(), totals.end(), totals.begin(), 0.0) / (all * all);
}

}  // namespace mechgraph
