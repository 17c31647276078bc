#include "features/queries/run_matches.hpp"

#include <cmath>
#include <unordered_map>

#include "features/activations/correlation.hpp"
#include "features/kernels/role.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

/// Numbers the texts of tokens, so that two tokenizers agree wherever they cut alike.
class SharedTokens {
 public:
  FeatureMap renumber(const FeatureMap& map, const Vocabulary& vocabulary) {
    FeatureMap renumbered;
    for (Index row = 0; row < map.rows(); ++row) {
      std::vector<MapEntry> entries(map[row].begin(), map[row].end());
      for (MapEntry& entry : entries) {
        const auto next = static_cast<TokenId>(numbers_.size());
        const TokenId number = numbers_.try_emplace(vocabulary.text(token_of(entry.key)), next).first->second;
        entry.key = role_key(role_of(entry.key), number);
      }
      merge_keys(entries);
      renumbered.push_back(entries);
    }
    return renumbered;
  }

 private:
  std::unordered_map<std::string, TokenId> numbers_;
};

/// Collective.
FeatureMap roles_of(const Communicator& comm, const RunReader& run, const KernelInputs& inputs, SharedTokens& tokens) {
  const Range rows = BlockPartition{run.graphs.size(), comm.size()}.range(comm.rank());
  const FeatureMap mine = comm.agreed([&] { return map_graphs(run.graphs, rows, find_kernel(role_kernel), inputs); });
  return tokens.renumber(comm.all_gather(mine), run.vocabulary);
}

/// Collective.
BothWays compare_maps(const Communicator& comm, const FeatureMap& a, const FeatureMap& b,
                      const CompareSettings& settings) {
  const auto [a_in_b, b_in_a] = match_both_ways(comm, a, b, settings.null);
  return {correspondences(a, b, a_in_b, b_in_a, settings.significance),
          correspondences(b, a, b_in_a, a_in_b, settings.significance)};
}

/// Collective.
std::vector<float> correlate_matches(const Communicator& comm, const RunReader& a, const RunReader& b,
                                     const std::vector<Correspondence>& matches) {
  std::vector<float> by_row(matches.size(), NAN);
  std::optional<ActivationReader> of_a;
  std::optional<ActivationReader> of_b;
  try {
    comm.agree([&] {
      of_a.emplace(a.read_activations());
      of_b.emplace(b.read_activations());
    });
  } catch (const AgreedError&) {
    return by_row;  // a run is often copied off a cluster without its activations
  }
  const Correlated side_a{&of_a.value(), comm.from_root([&] { return a.graphs.peaks(); })};
  const Correlated side_b{&of_b.value(), comm.from_root([&] { return b.graphs.peaks(); })};
  std::vector<FeaturePair> pairs;
  for (std::size_t row = 0; row < matches.size(); ++row) {
    if (matches[row].best.item >= 0) pairs.push_back({a.feature_ids[row], b.feature_ids[matches[row].best.item]});
  }
  if (const std::optional<std::vector<float>> found = correlate(comm, side_a, side_b, pairs)) {
    for (std::size_t i = 0; i < pairs.size(); ++i) by_row[a.row_of(pairs[i].a)] = (*found)[i];
  }
  return by_row;
}

}  // namespace

Options CompareSettings::options() {
  return {seed_option(null.seed), integer_option("null.samples", null.samples, 1, 100'000, "dictionaries of decoys"),
          number_option("significance", significance, 0, 1, "the highest p-value at which a match counts")};
}

void RunMatches::check(const RunReader& a, const RunReader& b, const CompareSettings& settings) {
  if (settings.significance * (settings.null.samples + 1) < 1 - 1e-9) {
    bad_input("with {} null samples no p-value can be as low as {}. Raise --null.samples or --significance",
              settings.null.samples, settings.significance);
  }
  if (!a.vocabulary.is_known() || !b.vocabulary.is_known()) {
    bad_input(
        "the activations of {} came without a vocabulary.json, so its tokens cannot be matched with the other run's. "
        "Add one, and run it again",
        (a.vocabulary.is_known() ? b : a).folder.root.string());
  }
}

RunMatches::RunMatches(const Communicator& comm, const RunReader& first, const RunReader& second,
                       const CompareSettings& settings)
    : a(&first), b(&second) {
  SharedTokens tokens;
  // Both sides need one power, and the order of the runs should not decide which.
  const KernelInputs inputs{
      .settings = {.role_power = std::min(first.settings.kernel.role_power, second.settings.kernel.role_power)}};
  const FeatureMap roles_a = roles_of(comm, first, inputs, tokens);
  const FeatureMap roles_b = roles_of(comm, second, inputs, tokens);
  features = compare_maps(comm, roles_a, roles_b, settings);
  comm.agree([&] {
    families_a = first.map(first.main_kernel()).families;
    families_b = second.map(second.main_kernel()).families;
  });
  families =
      compare_maps(comm, group_means(roles_a, families_a.labels), group_means(roles_b, families_b.labels), settings);
  correlations = correlate_matches(comm, first, second, features.of_a);
}

}  // namespace mechgraph
