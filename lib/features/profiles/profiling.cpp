#include "features/profiles/profiling.hpp"

#include <algorithm>
#include <cmath>

#include "base/memory.hpp"
#include "base/random.hpp"
#include "features/activations/part.hpp"
#include "features/graphs/deal.hpp"

namespace mechgraph {
namespace {

constexpr Index candidates = 256;
constexpr Index interval_candidates = 32;
constexpr std::size_t tokens_kept = 20;
constexpr std::size_t interval_tokens_kept = 5;
constexpr Index labels_kept = 20;
constexpr std::size_t contexts_drawn = 3;

std::vector<Share> first_shares(const std::vector<Share>& shares, std::size_t count) {
  return {shares.begin(), shares.begin() + std::min(count, shares.size())};
}

/// Keeps the activations of lowest key, which is as good as a random draw and needs no state.
class Draw {
 public:
  void add(Event event, std::uint64_t key) {
    if (kept_.size() == contexts_drawn && key >= kept_.back().first) return;
    const auto place = std::ranges::lower_bound(kept_, key, {}, &Keyed::first);
    if (place != kept_.end() && place->first == key) return;
    kept_.insert(place, {key, event});
    if (kept_.size() > contexts_drawn) kept_.pop_back();
  }

  std::vector<Event> events() const {
    std::vector<Event> events = column(kept_, &Keyed::second);
    std::ranges::stable_sort(events, std::greater(), &Event::value);
    return events;
  }

 private:
  using Keyed = std::pair<std::uint64_t, Event>;
  std::vector<Keyed> kept_;
};

/// One feature's sums.
class Profiler {
 public:
  void first_pass(const Firing& firing, std::span<const std::int32_t> labels, bool has_high_norm) {
    const float value = firing.event.value;
    highest_ = std::max(highest_, value);
    sum_ += value;
    if (has_high_norm) high_norm_sum_ += value;
    tokens_.propose(firing.token, value, candidates);
    for (const std::int32_t label : labels) {
      if (label >= 0) labels_.propose(label, value, candidates);
    }
  }

  void end_first_pass() {
    tokens_.end_proposals();
    labels_.end_proposals();
  }

  void second_pass(const Firing& firing, std::span<const std::int32_t> labels, std::uint64_t key) {
    const float value = firing.event.value;
    tokens_.count(firing.token, value);
    for (const std::int32_t label : labels) labels_.count(label, value);
    IntervalSums& interval = interval_of(value);
    ++interval.count;
    interval.sum += value;
    interval.tokens.propose(firing.token, value, interval_candidates);
    interval.draw.add(firing.event, key);
  }

  void end_second_pass() {
    for (IntervalSums& interval : intervals_) interval.tokens.end_proposals();
  }

  void third_pass(const Firing& firing) {
    interval_of(firing.event.value).tokens.count(firing.token, firing.event.value);
  }

  Profile profile(const LabelTable& table) const {
    Profile profile{.highest = highest_,
                    .high_norm_share = static_cast<float>(sum_ > 0 ? high_norm_sum_ / sum_ : 0),
                    .tokens = first_shares(tokens_.shares(sum_), tokens_kept)};
    std::vector<Index> of_field(table.fields.size());
    for (const Share& label : labels_.shares(sum_)) {
      if (++of_field[table.labels[label.item].field] <= labels_kept) profile.labels.push_back(label);
    }
    for (Index i = 0; i < interval_count; ++i) {
      const IntervalSums& sums = intervals_.at(i);
      profile.intervals.at(i) = {sums.count, first_shares(sums.tokens.shares(sums.sum), interval_tokens_kept),
                                 sums.draw.events()};
      profile.count += sums.count;
    }
    return profile;
  }

 private:
  struct IntervalSums {
    Index count = 0;
    double sum = 0;
    HeaviestItems tokens;
    Draw draw;
  };

  /// The interval that holds a value. Each interval includes its upper end.
  IntervalSums& interval_of(double value) {
    return intervals_.at(static_cast<std::size_t>(std::ceil(value / highest_ * interval_count)) - 1);
  }

  float highest_ = 0;
  double sum_ = 0, high_norm_sum_ = 0;
  HeaviestItems tokens_, labels_;
  std::array<IntervalSums, interval_count> intervals_;
};

/// The labels at each position of a stretch, for all threads to read.
class LabelsAt {
 public:
  explicit LabelsAt(std::optional<SourceFile>& sources)
      : sources_(sources ? &*sources : nullptr), fields_(sources ? sources->table().fields.size() : 0) {}

  void load(Range positions) {
    first_ = positions.begin;
    labels_.clear();
    for (Index position = first_; sources_ != nullptr && position < positions.end; ++position)
      std::ranges::copy(sources_->at(position).labels, std::back_inserter(labels_));
  }

  std::span<const std::int32_t> operator()(const Firing& firing) const {
    return std::span(labels_).subspan((firing.event.position - first_) * fields_, fields_);
  }

 private:
  SourceFile* sources_;
  std::size_t fields_;
  Index first_ = 0;
  std::vector<std::int32_t> labels_;
};

/// For each position of a stretch, whether its token has a high norm.
std::vector<bool> high_norm_tokens(const Activations& activations, Range positions) {
  std::vector<bool> flags(positions.size());
  for (const PartInfo& part : activations.manifest().parts) {
    if (part.first_position >= positions.end || part.first_position + part.tokens <= positions.begin) continue;
    for (const Index position : read_high_norm_positions(activations.folder() / part.file)) {
      if (position >= positions.begin && position < positions.end) flags[position - positions.begin] = true;
    }
  }
  return flags;
}

}  // namespace

std::vector<Profile> profile_features(const Communicator& comm, const Activations& activations,
                                      std::optional<SourceFile>& sources, Index radius, Index seed) {
  std::vector<Profiler> profilers(BlockPartition{activations.manifest().d_sae, comm.size()}.range(comm.rank()).size());
  LabelsAt labels_at(sources);
  const auto pass = [&](std::optional<Index> window_radius, const BeforeFirings& before, const auto& visit) {
    const auto visit_positive = [&](Index place, const Firing& firing) {
      if (firing.event.value > 0) visit(profilers[place], firing);
    };
    deal_by_block(comm, activations, window_radius, visit_positive, before);
  };
  const auto load_labels = [&](Range positions) { labels_at.load(positions); };
  Index first_position = 0;
  std::vector<bool> has_high_norm;
  const auto load_labels_and_norms = [&](Range positions) {
    load_labels(positions);
    first_position = positions.begin;
    has_high_norm = high_norm_tokens(activations, positions);
  };

  pass({}, load_labels_and_norms, [&](Profiler& profiler, const Firing& firing) {
    profiler.first_pass(firing, labels_at(firing), has_high_norm[firing.event.position - first_position]);
  });
  std::ranges::for_each(profilers, &Profiler::end_first_pass);
  const std::uint64_t salt = Random(seed, "contexts").bits();
  pass(radius, load_labels, [&](Profiler& profiler, const Firing& firing) {
    profiler.second_pass(firing, labels_at(firing), mix_bits(firing.window_hash + mix_bits(salt + firing.feature)));
  });
  std::ranges::for_each(profilers, &Profiler::end_second_pass);
  pass({}, {}, [](Profiler& profiler, const Firing& firing) { profiler.third_pass(firing); });

  const LabelTable table = sources ? sources->table() : LabelTable();
  std::vector<Profile> profiles(profilers.size());
#pragma omp parallel for schedule(dynamic, 256)
  for (std::size_t i = 0; i < profiles.size(); ++i)
    profiles[i] = std::exchange(profilers[i], Profiler()).profile(table);
  profilers = std::vector<Profiler>();
  release_freed_memory();
  return profiles;
}

}  // namespace mechgraph
