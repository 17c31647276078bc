#include "features/motifs/fitting.hpp"

#include <omp.h>

#include "base/progress.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

/// By part. A target that is often active reads only as much of each part as should hold this many of its hits.
constexpr std::array<double, part_count> hits_wanted{2000, 600, 1400};
/// A target that is active nearly everywhere must still see many documents.
constexpr double least_tokens_per_hit = 8;

using Stretches = std::array<std::span<const MotifText::Stretch>, part_count>;

Stretches stretches_for(const MotifText& text, Index count) {
  const double tokens_per_hit = std::max(text.corpus_tokens() / std::max<double>(count, 1), least_tokens_per_hit);
  Stretches stretches;
  for (std::size_t part = 0; part < part_count; ++part)
    stretches.at(part) = text.beginning(static_cast<Part>(part), hits_wanted.at(part) * tokens_per_hit);
  return stretches;
}

class MotifJob {
 public:
  MotifJob(const Communicator& comm, const MotifText& text, const MotifTargets& targets)
      : comm_(comm), text_(&text), targets_(&targets), blocks_{std::ssize(targets.counts), comm.size()} {
    for (const Index count : targets.counts) {
      std::array<Slot, part_count>& ends = ends_.emplace_back();
      Index tokens = 0;
      for (std::size_t part = 0; const auto stretches : stretches_for(text, count)) {
        ends.at(part++) = static_cast<Slot>(stretches.empty() ? 0 : stretches.back().slots().end);
        tokens += tokens_in(stretches);
      }
      expected_hits_.push_back(std::min(count, text.corpus_tokens()) * tokens / text.corpus_tokens());
    }
  }

  /// Each rank's targets are cut into this many runs, of which it holds one at a time.
  int rounds(std::optional<Index> most_hits) const {
    const std::span<const Index> mine = expected_of(comm_.rank());
    // By default the hits may take as much room as the events of the graphs.
    const Index room = most_hits.value_or(std::max<Index>(2000 * std::ssize(mine), Index{1} << 24));
    return static_cast<int>(comm_.max(std::max<Index>(ceil_div(std::reduce(mine.begin(), mine.end()), room), 1)));
  }

  Range run_of(int rank, int round, int rounds) const {
    const Range within = weighted_range(expected_of(rank), round, rounds);
    return {blocks_.range(rank).begin + within.begin, blocks_.range(rank).begin + within.end};
  }

  /// Collective. The hits of each target of this rank's run, in no order.
  std::vector<std::vector<Hit>> gather(const Activations& activations, const std::vector<Range>& runs) const {
    std::vector<std::int32_t> owners(ends_.size(), -1);
    for (int rank = 0; rank < comm_.size(); ++rank)
      std::fill(owners.begin() + runs[rank].begin, owners.begin() + runs[rank].end, rank);
    const Range mine = runs[comm_.rank()];
    std::vector<std::vector<Hit>> hits(mine.size());
    for (Index i = 0; i < mine.size(); ++i) hits[i].reserve(expected_hits_[mine.begin + i] * 9 / 8);
    Progress progress("activations", "tokens", text_->corpus_tokens());
    activations.scan([&](const Slice& slice) {
      for (const std::vector<SentHit>& parcel : comm_.exchange(parcels_of(slice, owners))) {
        for (const auto& [target, hit] : parcel) hits[target - mine.begin].push_back(hit);
      }
      progress.update(slice.first_position);
    });
    return hits;
  }

  ScoredMotif fit(Index target, std::vector<Hit> hits, MotifFitter& fitter) const {
    std::ranges::sort(hits, {}, &Hit::slot);
    std::array<PartHits, part_count> evidence;
    auto first = hits.begin();
    for (std::size_t part = 0; const auto stretches : stretches_for(*text_, targets_->counts[target])) {
      const auto end = std::ranges::lower_bound(first, hits.end(), ends_[target].at(part), {}, &Hit::slot);
      evidence.at(part++) = {stretches, {std::exchange(first, end), end}};
    }
    return fitter.fit(evidence);
  }

 private:
  struct SentHit {
    std::int32_t target;
    Hit hit;
  };

  std::span<const Index> expected_of(int rank) const {
    return std::span(expected_hits_).subspan(blocks_.range(rank).begin, blocks_.range(rank).size());
  }

  std::vector<std::vector<SentHit>> parcels_of(const Slice& slice, const std::vector<std::int32_t>& owners) const {
    std::vector<std::vector<SentHit>> parcels(comm_.size());
    const std::vector<Slot> slots = text_->slots_of({slice.first_position, slice.first_position + slice.codes.rows()});
    // By target: where its last hit is in its owner's parcel, so that members of a group add to one hit.
    std::vector<std::size_t> last(owners.size(), -1);
    for (Index i = 0; i < slice.codes.rows(); ++i) {
      if (slots[i] < 0) continue;
      const auto part = static_cast<std::size_t>(text_->part_at(slots[i]));
      for (const auto [feature, value] : slice.codes[i]) {
        for (const auto [target, scale] : targets_->of_feature[feature]) {
          if (!(value > 0) || slots[i] >= ends_[target][part] || owners[target] < 0) continue;
          std::vector<SentHit>& parcel = parcels[owners[target]];
          if (last[target] >= parcel.size() || parcel[last[target]].hit.slot != slots[i]) {
            last[target] = parcel.size();
            parcel.push_back({target, {slots[i], 0}});
          }
          parcel[last[target]].hit.value += scale * value;
        }
      }
    }
    return parcels;
  }

  Communicator comm_;
  const MotifText* text_;
  const MotifTargets* targets_;
  BlockPartition blocks_;
  /// By target and part: the end of the slots that it reads.
  std::vector<std::array<Slot, part_count>> ends_;
  std::vector<Index> expected_hits_;
};

}  // namespace

std::vector<ScoredMotif> fit_motifs(const Communicator& comm, const Activations& activations, const MotifText& text,
                                    const MotifTargets& targets, const MotifSettings& settings,
                                    std::optional<Index> most_hits) {
  constexpr Index batch = 2048;
  const MotifJob job(comm, text, targets);
  const Range block = BlockPartition{std::ssize(targets.counts), comm.size()}.range(comm.rank());
  std::vector<ScoredMotif> motifs(block.size());
  std::vector<MotifFitter> fitters(omp_get_max_threads(), MotifFitter(text, settings));
  const int rounds = job.rounds(most_hits);
  for (int round = 0; round < rounds; ++round) {
    std::vector<Range> runs;
    runs.reserve(comm.size());
    for (int rank = 0; rank < comm.size(); ++rank) runs.push_back(job.run_of(rank, round, rounds));
    std::vector<std::vector<Hit>> hits = job.gather(activations, runs);
    const Range mine = runs[comm.rank()];
    Progress progress("motifs", "motifs", mine.size());
    // The ranks meet now and then, so that a signal can stop them.
    for (Index first = 0, most = comm.max(mine.size()); first < most; first += batch) {
      const Index end = std::min(first + batch, mine.size());
#pragma omp parallel for schedule(dynamic, 4)
      for (Index i = first; i < end; ++i)
        motifs[mine.begin + i - block.begin] =
            job.fit(mine.begin + i, std::move(hits[i]), fitters[omp_get_thread_num()]);
      progress.update(end);
      comm.stop_if_requested();
    }
  }
  return motifs;
}

}  // namespace mechgraph
