#include "features/kernels/resampled_roles.hpp"

#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "base/simd.hpp"
#include "similarity/huge_pages.hpp"

namespace mechgraph {
namespace {

constexpr Index stretch_tokens = 1024;
/// A corrected cosine can exceed 1. Those above 2 count as 2.
constexpr float cosine_units = 32'767;

using ByLane = std::array<float, resample_lanes>;

void add_times(ByLane& sums, const ByLane& values, float times) {
#pragma omp simd
  for (Index lane = 0; lane < resample_lanes; ++lane) sums[lane] += values[lane] * times;
}

/// Turns a token's counts into its scores to that `power`, and adds their squares. `share` is its share of the corpus.
void score_counts(ByLane& counts, const ByLane& positions, float share, float power, ByLane& squares) {
#pragma omp simd
  for (Index lane = 0; lane < resample_lanes; ++lane) {
    const float lift = counts[lane] / std::max(positions[lane] * share, 1e-30F);
    const float value = simd_exp(power * (simd_log(counts[lane]) / 2 + simd_log(simd_log(lift))));
    counts[lane] = lift > 1 ? value : 0;
    squares[lane] += counts[lane] * counts[lane];
  }
}

/// Rows with the same heaviest token have many candidates in common, which then stay in cache.
std::vector<Index> by_heaviest_token(const PackedMap& roles, Range rows) {
  std::vector<std::pair<std::int32_t, Index>> keyed;
  for (Index row = rows.begin; row < rows.end; ++row)
    keyed.emplace_back(roles[row].empty() ? 0 : roles[row][0].key, row);
  std::ranges::sort(keyed);
  return column(keyed, &std::pair<std::int32_t, Index>::second);
}

/// The sums below are whole numbers under 2^24, and so exact in any order.
template <typename Bytes>
ByLane lane_products(std::span<const PackedMap::Entry> row, const Bytes* values, const std::int32_t* places,
                     const ByLane* own) {
  return vectorized([=](auto /*lanes*/) {
    using Sums = Floats<resample_lanes>;
    std::array<Sums, 4> sums{};
    const auto add = [&](Sums& sum, std::size_t i) {
      // In two steps, for which compilers have one instruction each.
      const auto bytes = __builtin_bit_cast(RegisterOf<std::uint8_t, resample_lanes>::Type, values[i]);
      const auto halves = __builtin_convertvector(bytes, RegisterOf<std::uint16_t, resample_lanes>::Type);
      const auto words = __builtin_convertvector(halves, RegisterOf<std::int32_t, resample_lanes>::Type);
      sum += __builtin_convertvector(words, Sums) * __builtin_bit_cast(Sums, own[places[row[i].key]]);
    };
    std::size_t i = 0;
    for (; i + sums.size() <= row.size(); i += sums.size()) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < sums.size(); ++j) add(sums[j], i + j);
    }
    for (; i < row.size(); ++i) add(sums[0], i);
    return __builtin_bit_cast(ByLane, sums[0] + sums[1] + sums[2] + sums[3]);
  });
}

}  // namespace

std::array<int, resample_lanes> times_drawn(Index seed, Index round, Index stretch) {
  // The distribution function, in units of 2^-16.
  constexpr std::array<std::uint16_t, 7> bounds{24'109, 48'219, 60'273, 64'292, 65'296, 65'497, 65'531};
  const std::uint64_t key = mix_bits(mix_bits(mix_bits(seed) + round) + stretch);
  const auto draws =
      std::bit_cast<std::array<std::uint16_t, resample_lanes>>(std::array{mix_bits(key), mix_bits(~key)});
  std::array<int, resample_lanes> times{};
  for (const std::uint16_t bound : bounds) {
#pragma omp simd
    for (Index lane = 0; lane < resample_lanes; ++lane) times[lane] += draws[lane] >= bound ? 1 : 0;
  }
  return times;
}

Index stretch_of(const Window& window, const Event& event) {
  // Both terms rise with the position, so the sum tells every stretch of every document apart.
  return window.document + event.position / stretch_tokens;
}

NeighborLists ResampledCosines::neighbors(Index lane, Index count) const {
  NeighborLists lists(candidates_->rows(), count);
  // The cosine, and below it the item's complement, so that the nearer has the higher number.
  std::vector<std::uint64_t> ranked;
  for (Index row = 0; row < lists.rows(); ++row) {
    ranked.clear();
    for (Index place = row * candidates_->count; place < (row + 1) * candidates_->count; ++place) {
      if (const std::uint64_t cosine = cosines_[place][lane]; cosine > 0)
        ranked.push_back(cosine << 32 | ~static_cast<std::uint32_t>(candidates_->values[place].item));
    }
    std::ranges::sort(ranked, std::greater());
    for (Index i = 0; i < std::min(count, std::ssize(ranked)); ++i)
      lists[row][i] = {static_cast<std::int32_t>(~ranked[i]), static_cast<float>(ranked[i] >> 32) / cosine_units};
  }
  return lists;
}

RoleResampler::Scales RoleResampler::rebuild(Index row, const FeatureGraph& graph, Index seed, Index round,
                                             std::vector<std::int32_t>& places, std::span<Bytes> values) const {
  const std::span<const PackedMap::Entry> entries = halves_->map()[row];
  if (entries.empty()) return {};
  const auto number_at = [&](std::size_t i) { return halves_->map().key(entries[i].key); };
  for (std::size_t i = 0; i < entries.size(); ++i) places[number_at(i)] = static_cast<std::int32_t>(i + 1);

  // Place 0 takes the tokens that the map lacks.
  std::vector<ByLane> counts(entries.size() + 1);
  std::array<ByLane, HalfKey::parts> positions{};
  const std::vector<double> weights = event_weights(graph.events, halves_->inputs().graphs.weight_power);
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const HalfWindow window = halves_->window(graph.events[e].position);
    ByLane weight{};
    std::ranges::transform(times_drawn(seed, round, stretch_of(window, graph.events[e])), weight.begin(),
                           [&](int times) { return static_cast<float>(times * weights[e]); });
    for (std::size_t number = 0; number < role_names.size(); ++number) {
      const auto role = static_cast<Role>(number);
      const std::span<const TokenId> tokens = tokens_in(window, role);
      for (const TokenId token : tokens)
        add_times(counts[places[HalfKey{token, role, window.half}.number()]], weight, 1);
      add_times(positions.at(HalfKey{0, role, window.half}.part()), weight, static_cast<float>(tokens.size()));
    }
  }

  const TokenFrequencies& frequencies = halves_->frequencies();
  const auto power = static_cast<float>(halves_->inputs().settings.role_power);
  std::array<ByLane, HalfKey::parts> squares{};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const HalfKey key = HalfKey::of(number_at(i));
    places[key.number()] = 0;
    const float share = static_cast<float>(frequencies.counts[key.token]) / frequencies.total;
    score_counts(counts[i + 1], positions.at(key.part()), share, power, squares.at(key.part()));
  }
  for (Index part = 0; part < HalfKey::parts; ++part) {
    const auto length = static_cast<float>(255 * length_in_half(HalfKey::of(part).role) / length_in_half(Role::at));
    for (float& square : squares.at(part)) square = square > 0 ? length / std::sqrt(square) : 0;
  }
  Scales scales{};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const ByLane& factors = squares.at(HalfKey::of(number_at(i)).part());
#pragma omp simd
    for (Index lane = 0; lane < resample_lanes; ++lane) {
      values[i][lane] = static_cast<std::uint8_t>(counts[i + 1][lane] * factors[lane] + 0.49F);
      scales[lane] += static_cast<float>(values[i][lane] * values[i][lane]);
    }
  }
  const auto correction = static_cast<float>(PackedMap::correction(halves_->own_similarity()[row]));
  for (float& scale : scales) scale = scale > 0 ? correction / std::sqrt(scale) : 0;
  return scales;
}

ResampledCosines RoleResampler::compare(const NeighborLists& candidates, Index seed, Index round) const {
  const PackedMap& roles = halves_->map();
  const Range mine = halves_->events().rows;
  std::vector<Bytes> values = filled_in_huge_pages<Bytes>(roles.total());
  std::vector<Scales> scales(roles.rows());
  const auto rebuild_batch = [&](Index first, const std::vector<FeatureGraph>& graphs) {
#pragma omp parallel
    {
      std::vector<std::int32_t> places(halves_->frequencies().counts.size() * HalfKey::parts);
#pragma omp for schedule(dynamic, 16)
      for (Index row = first; row < first + std::ssize(graphs); ++row)
        scales[row] =
            rebuild(row, graphs[row - first], seed, round, places, std::span(values).subspan(roles.range(row).begin));
    }
  };
  comm_.agree([&] { halves_->events().for_each_batch(rebuild_batch); });
  comm_.all_gather_in_place<Bytes>(values, roles.entries_of(mine));
  comm_.all_gather_in_place<Scales>(scales, mine);

  auto cosines = filled_in_huge_pages<ResampledCosines::Lanes>(std::ssize(candidates.values));
  const std::vector<Index> order = by_heaviest_token(roles, mine);
#pragma omp parallel
  {
    std::vector<std::int32_t> places(roles.keys());
    std::vector<ByLane> own;
#pragma omp for schedule(dynamic, 64)
    for (const Index row : order) {
      own.assign(1, {});
      for (const PackedMap::Entry& entry : roles[row]) {
        places[roles.facing(entry.key)] = static_cast<std::int32_t>(own.size());
        const Bytes& bytes = values[roles.range(row).begin + std::ssize(own) - 1];
        std::ranges::copy(bytes, own.emplace_back().begin());
      }
      for (Index place = row * candidates.count; place < (row + 1) * candidates.count; ++place) {
        const std::int32_t other = candidates.values[place].item;
        if (other < 0) break;
        const ByLane sums = lane_products(roles[other], &values[roles.range(other).begin], places.data(), own.data());
        for (Index lane = 0; lane < resample_lanes; ++lane)
          cosines[place][lane] = static_cast<std::uint16_t>(
              std::min(sums[lane] * (scales[row][lane] * scales[other][lane]), 2.0F) * cosine_units);
      }
      for (const PackedMap::Entry& entry : roles[row]) places[roles.facing(entry.key)] = 0;
    }
  }
  comm_.all_gather_in_place<ResampledCosines::Lanes>(cosines,
                                                     {mine.begin * candidates.count, mine.end * candidates.count});
  return {candidates, std::move(cosines)};
}

}  // namespace mechgraph
