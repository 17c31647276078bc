#include "features/kernels/role_halves.hpp"

#include <numbers>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "features/kernels/role.hpp"
#include "similarity/chance.hpp"

namespace mechgraph {
namespace {

/// Even a rare feature fills `before` and `after`. With this many, both halves take the room of one whole map there.
constexpr Index edges_per_wide_role = edges_per_role / 2;
constexpr Index most_decoys = 1024;
constexpr Index most_decoys_per_feature = 32;
constexpr Index pool_size = 65'536;
constexpr double false_discovery_rate = 0.02;

std::vector<Index> draw_pool(Index tokens, Index seed) {
  const Index count = std::min(tokens, pool_size);
  Random random(seed, "decoy positions");
  std::vector<Index> pool(count);
  // Draw one position from each of `count` equal stretches of the corpus.
  for (Index i = 0; i < count; ++i) {
    const Range stretch{i * tokens / count, (i + 1) * tokens / count};
    pool[i] = stretch.begin + random.below(stretch.size());
  }
  return pool;
}

PositionSet positions_of(const Communicator& comm, const RankEvents& events, const std::vector<Index>& pool) {
  return comm.agreed([&] {
    PositionSet positions;
    for (const Index position : pool) positions.add(position);
    events.for_each_batch([&](Index /*first*/, const auto& graphs) { positions.add_events(graphs); });
    return positions;
  });
}

}  // namespace

double length_in_half(Role role) {
  return role_length(role) / (role == Role::before || role == Role::after ? std::numbers::sqrt2 : 1);
}

void RankEvents::for_each_batch(const std::function<void(Index, const std::vector<FeatureGraph>&)>& visit) const {
  for (Index first = rows.begin; first < rows.end; first += graphs_per_batch) {
    visit(first, read({first, std::min(first + graphs_per_batch, rows.end)}));
    if (stop_requested()) throw Stopped();
  }
}

struct RoleHalves::Scratch {
  explicit Scratch(Index vocabulary_size) : tally(vocabulary_size), values(vocabulary_size * HalfKey::parts) {}

  Tally<WeightedToken> tally;
  /// Indexed by key, and all 0 between rows.
  std::vector<float> values;
};

RoleHalves::RoleHalves(const Communicator& comm, const Activations& activations, RankEvents events,
                       const KernelInputs& inputs)
    : comm_(comm),
      events_(std::move(events)),
      inputs_(&inputs),
      frequencies_{activations.token_counts(), activations.tokens()},
      blocks_(cut_into_blocks(comm, activations)),
      pool_(draw_pool(activations.manifest().total().tokens, inputs.seed)),
      excerpts_(comm, activations, positions_of(comm, events_, pool_), inputs.graphs.window),
      own_similarity_(comm.sum(events_.rows.size())) {
  std::erase_if(pool_, [&](Index position) { return !activations.has_document(window(position).document); });
  const Range rows = events_.rows;
  const Index decoy_count = std::min(most_decoys, most_decoys_per_feature * std::ssize(own_similarity_));
  // The decoys copy the features evenly, which gives the number of a row's first decoy.
  const auto first_decoy = [&](Index row) { return ceil_div(row * decoy_count, std::ssize(own_similarity_)); };
  std::vector<Row> mine(rows.size());
  std::vector<float> decoys(decoy_count);
  Progress progress("role maps of halves", "features", rows.size());
  const auto build_batch = [&](Index first, const std::vector<FeatureGraph>& graphs) {
#pragma omp parallel
    {
      Scratch scratch(std::ssize(frequencies_.counts));
#pragma omp for schedule(dynamic)
      for (Index row = first; row < first + std::ssize(graphs); ++row) {
        const std::vector<Event>& own = graphs[row - first].events;
        std::tie(mine[row - rows.begin], own_similarity_[row]) = build_row(own, scratch);
        for (Index decoy = first_decoy(row); decoy < first_decoy(row + 1); ++decoy)
          decoys[decoy] = build_row(scattered(own, decoy), scratch).second;
      }
    }
    progress.advance(std::ssize(graphs));
  };
  comm.agree([&] { events_.for_each_batch(build_batch); });
  comm.all_gather_in_place<float>(own_similarity_, rows);
  comm.all_gather_in_place<float>(decoys, {first_decoy(rows.begin), first_decoy(rows.end)});
  chance_ = chance_level(own_similarity_, std::move(decoys), false_discovery_rate);
  pack(mine);
}

HalfWindow RoleHalves::window(Index position) const {
  const Window whole = excerpts_.window(position, inputs_->graphs.window);
  const TextBlock& block = blocks_[block_at(blocks_, position)];
  const Index before = std::min(whole.center, position - block.positions.begin);
  const Index onward = std::min(std::ssize(whole.tokens) - whole.center, block.positions.end - position);
  return {{whole.tokens.subspan(whole.center - before, before + onward), before, whole.document},
          static_cast<Index>(mix_bits(block.hash + inputs_->seed) % 2)};
}

std::pair<RoleHalves::Row, float> RoleHalves::build_row(const std::vector<Event>& events, Scratch& scratch) const {
  const std::vector<double> all_weights = event_weights(events, inputs_->graphs.weight_power);
  std::array<std::vector<Window>, 2> windows;
  std::array<std::vector<double>, 2> weights;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const HalfWindow own = window(events[i].position);
    windows.at(own.half).push_back(static_cast<const Window&>(own));
    weights.at(own.half).push_back(all_weights[i]);
  }
  Row row;
  for (const Index half : {0, 1}) {
    const FeatureGraph graph{
        .roles = role_edges(windows.at(half), weights.at(half), frequencies_, scratch.tally, edges_per_wide_role)};
    std::vector<MapEntry> map = role_map(graph, *inputs_);
    for (MapEntry& entry : map) entry.value *= length_in_half(role_of(entry.key)) / role_length(role_of(entry.key));
    scale_to_length(map, 1);
    row.reserve(row.size() + map.size());
    for (const auto [key, value] : map)
      row.push_back({HalfKey{token_of(key), role_of(key), half}.number(), static_cast<float>(value)});
  }
  for (const auto [key, value] : row) scratch.values[key] = value;
  const double product =
      sparse_product<PackedMap::Entry>(row, [&](std::int32_t key) { return scratch.values[key ^ 1]; });
  for (const auto [key, value] : row) scratch.values[key] = 0;
  return {std::move(row), static_cast<float>(product / 2)};
}

std::vector<Event> RoleHalves::scattered(std::vector<Event> events, Index decoy) const {
  events.resize(std::min(events.size(), pool_.size()));
  Random random(inputs_->seed, "decoys", decoy);
  std::vector<bool> is_taken(pool_.size());
  for (Event& event : events) {
    Index place = random.below(std::ssize(pool_));
    while (is_taken[place]) place = random.below(std::ssize(pool_));
    is_taken[place] = true;
    event.position = pool_[place];
  }
  return events;
}

void RoleHalves::pack(std::vector<Row>& mine) {
  const Index rows = std::ssize(own_similarity_);
  for (Index first = 0; first < rows; first += graphs_per_batch) {
    FeatureMap batch;
    const Index end = std::min(first + graphs_per_batch, events_.rows.end);
    for (Index row = std::max(first, events_.rows.begin); row < end; ++row) {
      const Row entries = std::move(mine[row - events_.rows.begin]);
      if (own_similarity_[row] > chance_) {
        for (const auto [key, value] : entries) batch.values.push_back({key, value});
      }
      batch.end_row();
    }
    map_.append(comm_.all_gather(batch), rows);
  }
}

std::vector<MapEntry> RoleHalves::reasons(const NeighborLists& neighbors, Index count) const {
  std::vector<MapEntry> all(neighbors.values.size() * count);
  const Range mine = events_.rows;
#pragma omp parallel
  {
    SpreadRow own(map_);
#pragma omp for schedule(dynamic, 64)
    for (Index row = mine.begin; row < mine.end; ++row) {
      own.load(row);
      for (Index i = 0; i < neighbors.count && neighbors[row][i].item >= 0; ++i) {
        auto place = all.begin() + (row * neighbors.count + i) * count;
        for (const auto [number, adds] : own.leading_terms(neighbors[row][i].item, count)) {
          const HalfKey key = HalfKey::of(number);
          *place++ = {role_key(key.role, key.token), adds};
        }
      }
    }
  }
  comm_.all_gather_in_place<MapEntry>(all, {mine.begin * neighbors.count * count, mine.end * neighbors.count * count});
  return all;
}

}  // namespace mechgraph
