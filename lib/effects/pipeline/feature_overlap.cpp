#include "effects/pipeline/feature_overlap.hpp"

#include <cmath>

#include "dictionary_set/choice/used_dictionaries.hpp"
#include "effects/pipeline/summed_piece.hpp"
#include "io/hash.hpp"

namespace mechgraph {
namespace {

Weights feature_shares(const TermsByDictionary& terms) {
  std::vector<double> all;
  for (const std::vector<double>& own : terms) all.insert(all.end(), own.begin(), own.end());
  return as_shares(std::move(all));
}

/// A feature without a family counts as a family of its own.
Weights family_shares(TermsByDictionary terms, const FeatureNames& names) {
  const TermsByDictionary families = names.by_family(terms);
  for (Index dictionary = 0; dictionary < std::ssize(terms); ++dictionary) {
    for (std::size_t feature = 0; feature < terms[dictionary].size(); ++feature) {
      if (names.families(dictionary)[feature] != unassigned) terms[dictionary][feature] = 0;
    }
  }
  terms.insert(terms.end(), families.begin(), families.end());
  return feature_shares(terms);
}

}  // namespace

FeatureOverlap::FeatureOverlap(SplitCircuits& setting, Index random_circuits, Index seed)
    : setting_(&setting), random_circuits_(random_circuits), seed_(seed) {
  const std::vector<Circuit>& circuits = setting.given().circuits;
  for (Index i = 0; i < std::ssize(circuits); ++i) add_member(circuits[i], i, false);
  for (Index draw = 0; draw < random_circuits * std::ssize(circuits); ++draw) {
    const Index i = draw / random_circuits;
    add_member(
        rewired(setting.graph(), circuits[i], setting.given().experiment.allowed(), Random(seed, "rewiring", draw)), i,
        true);
  }
}

FeatureOverlap::Tally FeatureOverlap::make_tally(const Circuit& circuit) {
  Tally tally;
  for (const DictionaryConfig& config : setting_->dictionaries().configs())
    tally.terms.push_back(layout_.take(config.d_sae));
  for (const auto& [source, destinations] : destinations_by_source(setting_->graph(), circuit)) {
    if (source == 0) continue;
    const std::optional<Index> dictionary = setting_->dictionary_of(source);
    tally.bundles.push_back(
        {source, destinations, dictionary ? tally.terms[*dictionary] : Range(), layout_.take(Bundle::parts).begin});
  }
  return tally;
}

void FeatureOverlap::add_member(const Circuit& circuit, Index original, bool is_random) {
  Member& member = members_.emplace_back(circuit, original, is_random, layout_.take(2));
  for (Seen& seen : member.seen) {
    seen.halves[0] = make_tally(circuit);
    seen.halves[1] = is_random ? seen.halves[0] : make_tally(circuit);
    if (!is_random) seen.fit = setting_->take_fit(circuit, layout_);
  }
}

void FeatureOverlap::compare_structure(FeatureOverlapResult& result) const {
  constexpr Index node_draws = 10;
  const EdgeGraph& graph = setting_->graph();
  std::vector<Weights> edges;
  std::vector<Weights> nodes;
  std::vector<std::vector<Weights>> random_edges(setting_->given().circuits.size());
  std::vector<std::vector<Weights>> random_nodes(random_edges.size());
  for (const Member& member : members_) {
    (member.is_random ? random_edges[member.original] : edges).push_back(edge_weights(member.circuit));
    if (member.is_random) continue;
    nodes.push_back(node_weights(graph, member.circuit));
    for (Index draw = 0; draw < node_draws; ++draw)
      random_nodes[member.original].push_back(
          shuffled_nodes(graph, nodes.back(), Random(seed_, "nodes", member.original * node_draws + draw)));
  }
  result.edges = compare_weights(edges, random_edges);
  result.nodes = compare_weights(nodes, random_nodes);
}

void FeatureOverlap::add_job(Index job, Index half, std::span<double> sums) {
  EdgeSplitter& splitter = setting_->splitter();
  if (job < std::ssize(members_)) {
    const Member& member = members_[job];
    const Seen& seen = member.seen.front();
    splitter.add_outcomes(member.circuit.gates(), part(sums, member.outcome));
    splitter.add_terms(member.circuit.gates(), seen.halves.at(half).bundles, setting_->steps(), seen.fit, sums);
    return;
  }
  std::vector<Bundle> bundles;
  for (const Member& member : members_) {
    std::ranges::copy(member.seen.back().halves.at(half).bundles, std::back_inserter(bundles));
    splitter.add_full_fit(member.seen.back().fit, sums);
  }
  splitter.add_terms(setting_->gates({}, Within::model), bundles, setting_->steps(), {}, sums);
}

TermsByDictionary FeatureOverlap::terms_of(const Tally& tally) const {
  TermsByDictionary terms;
  for (const Range range : tally.terms) terms.emplace_back(sums_.begin() + range.begin, sums_.begin() + range.end);
  return terms;
}

TermsByDictionary FeatureOverlap::profile_of(const Member& member, Within within) const {
  const Seen& seen = member.seen.at(static_cast<std::size_t>(within));
  TermsByDictionary terms = terms_of(seen.halves[0]);
  if (member.is_random) return terms;
  const TermsByDictionary others = terms_of(seen.halves[1]);
  for (std::size_t i = 0; i < terms.size(); ++i)
    std::ranges::transform(terms[i], others[i], terms[i].begin(), std::plus());
  return terms;
}

WeightOverlap FeatureOverlap::compare(Within within,
                                      const std::function<Weights(const TermsByDictionary&)>& weights_of) const {
  std::vector<Weights> circuits;
  std::vector<std::vector<Weights>> random(setting_->given().circuits.size());
  std::vector<double> with_itself;
  for (const Member& member : members_) {
    (member.is_random ? random[member.original] : circuits).push_back(weights_of(profile_of(member, within)));
    const auto& [first, second] = member.seen.at(static_cast<std::size_t>(within)).halves;
    if (!member.is_random)
      with_itself.push_back(weighted_jaccard(weights_of(terms_of(first)), weights_of(terms_of(second))));
  }
  WeightOverlap result = compare_weights(circuits, random);
  result.with_itself = known_mean(with_itself);
  return result;
}

std::vector<SharedFeature> FeatureOverlap::shared_features(Within within, FeatureNames& names) {
  constexpr Index listed = 10;
  std::vector<Weights> circuits;
  std::set<Hook> unfit;
  for (const Member& member : members_) {
    if (member.is_random) continue;
    circuits.push_back(feature_shares(profile_of(member, within)));
    for (const auto& [hook, variance] :
         explained_variances(member.seen.at(static_cast<std::size_t>(within)).fit, sums_)) {
      if (!dictionary_fits(variance)) unfit.insert(hook);
    }
  }
  const Index pairs = std::ssize(circuits) * (std::ssize(circuits) - 1) / 2;
  TermsByDictionary shared;
  Index place = 0;
  for (const DictionaryConfig& config : setting_->dictionaries().configs()) {
    for (double& mean : shared.emplace_back(config.d_sae)) {
      for (std::size_t a = 0; a < circuits.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b) mean += std::min(circuits[a][place], circuits[b][place]) / pairs;
      }
      ++place;
    }
  }
  std::vector<SharedFeature> features;
  for (const auto [dictionary, feature, share] : ranked_terms(shared, listed)) {
    features.push_back({names.dictionary_name(dictionary), feature, share});
    if (!unfit.contains(setting_->dictionaries().members()[dictionary].hook()))
      features.back().name_as(names.naming(dictionary, feature));
  }
  return features;
}

std::vector<ViewedCircuit> FeatureOverlap::describe_circuits(Within within, Index prompts) {
  std::vector<ViewedCircuit> circuits;
  for (const Member& member : members_) {
    if (member.is_random) continue;
    const Seen& seen = member.seen.at(static_cast<std::size_t>(within));
    std::vector<NodeTotals> nodes(seen.halves[0].bundles.size());
    for (const Tally& half : seen.halves) {
      for (std::size_t i = 0; i < nodes.size(); ++i)
        std::ranges::transform(nodes[i], std::span(sums_).subspan(half.bundles[i].totals), nodes[i].begin(),
                               std::plus());
    }
    circuits.push_back(
        {sums_[member.outcome.begin + 1] / prompts, shares_of(nodes), typical_explained_variance(seen.fit, sums_)});
  }
  return circuits;
}

OverlapView FeatureOverlap::describe(Within within, Index prompts, FeatureNames& names) {
  std::vector<double> random_accuracies;
  for (const Member& member : members_) {
    if (member.is_random) random_accuracies.push_back(sums_[member.outcome.begin + 1] / prompts);
  }
  OverlapView view{.ablation = setting_->given().experiment.settings().ablation,
                   .within = within_names[static_cast<std::size_t>(within)],
                   .features = compare(within, feature_shares),
                   .shared = shared_features(within, names),
                   .random_accuracy = known_mean(random_accuracies),
                   .circuits = describe_circuits(within, prompts)};
  if (!setting_->dictionaries().input_files().empty())
    view.families = compare(within, [&](const TermsByDictionary& terms) { return family_shares(terms, names); });
  const std::vector<TermShares> shares = column(view.circuits, &ViewedCircuit::shares);
  view.accuracy = known_mean(column(view.circuits, &ViewedCircuit::accuracy));
  view.error_share = known_mean(column(shares, &TermShares::error));
  view.bias_share = known_mean(column(shares, &TermShares::bias));
  view.explained_variance = known_mean(column(view.circuits, &ViewedCircuit::explained_variance));
  view.verdict = overlap_verdict(view);
  return view;
}

void FeatureOverlap::measure(Output& out, FeatureOverlapResult& result) {
  const std::vector<Prompt> prompts = setting_->prompts(result, out.folder());
  result.ablation.reset();
  result.random = random_circuits_;
  compare_structure(result);
  std::array<std::vector<Prompt>, 2> halves;
  for (std::size_t i = 0; i < prompts.size(); ++i) halves.at(i % 2).push_back(prompts[i]);
  std::vector<Range> batches;
  Index first_of_second_half = 0;
  for (std::vector<Prompt>& half : halves) {
    first_of_second_half = std::ssize(batches);
    std::ranges::sort(half);
    std::ranges::copy(setting_->splitter().cut(half), std::back_inserter(batches));
  }
  const SummedPiece piece{"features-" + setting_->given().experiment.settings().ablation,
                          sha256(fmt::format("{} {} {}", setting_->fingerprint(), random_circuits_, seed_)),
                          layout_.size()};
  const auto start = [&](Index i) {
    const Index half = i < first_of_second_half ? 0 : 1;
    setting_->splitter().load(Prompts(halves.at(half)).subspan(batches[i].begin, batches[i].size()));
    return [this, half](Index job, std::span<double> sums) { add_job(job, half, sums); };
  };
  sums_ = sum_over_batches(out, piece, {batches, std::ssize(members_) + 1, start, [&] { setting_->splitter(); }});
  out.comm().agree([&] {
    FeatureNames names = setting_->dictionaries().read_names();
    result.dictionaries = used_dictionaries(setting_->dictionaries(), names, out.folder());
    for (const Within within : {Within::circuit, Within::model})
      result.views.push_back(describe(within, std::ssize(prompts), names));
  });
}

}  // namespace mechgraph
