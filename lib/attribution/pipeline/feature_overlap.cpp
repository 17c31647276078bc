#include "attribution/pipeline/feature_overlap.hpp"

#include <cmath>

#include "attribution/pipeline/summed_piece.hpp"
#include "attribution/results/effect_tables.hpp"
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

double mean_under(const Json& circuits, const char* pointer) {
  std::vector<double> values;
  for (const Json& circuit : circuits) {
    if (const Json& value = circuit.at(Json::json_pointer(pointer)); value.is_number()) values.push_back(value);
  }
  return mean_of(values);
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

Json FeatureOverlap::structure() const {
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
  return {{"edges", compare_weights(edges, random_edges)}, {"nodes", compare_weights(nodes, random_nodes)}};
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

Json FeatureOverlap::compare(Within within, const std::function<Weights(const TermsByDictionary&)>& weights_of) const {
  std::vector<Weights> circuits;
  std::vector<std::vector<Weights>> random(setting_->given().circuits.size());
  std::vector<double> with_itself;
  for (const Member& member : members_) {
    (member.is_random ? random[member.original] : circuits).push_back(weights_of(profile_of(member, within)));
    const auto& [first, second] = member.seen.at(static_cast<std::size_t>(within)).halves;
    if (!member.is_random)
      with_itself.push_back(weighted_jaccard(weights_of(terms_of(first)), weights_of(terms_of(second))));
  }
  Json result = compare_weights(circuits, random);
  result["with_itself"] = mean_of(with_itself);
  return result;
}

Json FeatureOverlap::shared_features(Within within, FeatureNames& names) const {
  constexpr Index listed = 10;
  std::vector<Weights> circuits;
  for (const Member& member : members_) {
    if (!member.is_random) circuits.push_back(feature_shares(profile_of(member, within)));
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
  Json features = Json::array();
  for (const RankedTerm& term : ranked_terms(shared, listed)) {
    const Json named = names.describe_feature(term);
    features.push_back({{"dictionary", named["dictionary"]},
                        {"feature", term.number},
                        {"share", term.value},
                        {"fires_on", named["fires_on"]},
                        {"family", named["family"].is_null() ? "" : name_cell(named)}});
  }
  return features;
}

Json FeatureOverlap::describe_circuits(Within within, Index prompts) {
  Json circuits = Json::array();
  for (const Member& member : members_) {
    if (member.is_random) continue;
    const Seen& seen = member.seen.at(static_cast<std::size_t>(within));
    std::vector<NodeTotals> nodes(seen.halves[0].bundles.size());
    for (const Tally& half : seen.halves) {
      for (std::size_t i = 0; i < nodes.size(); ++i)
        std::ranges::transform(nodes[i], std::span(sums_).subspan(half.bundles[i].totals), nodes[i].begin(),
                               std::plus());
    }
    circuits.push_back({{"accuracy", sums_[member.outcome.begin + 1] / prompts},
                        {"shares", shares_of(nodes)},
                        {"explained_variance", typical_explained_variance(seen.fit, sums_)}});
  }
  return circuits;
}

Json FeatureOverlap::describe(Within within, Index prompts, FeatureNames& names) {
  const Json circuits = describe_circuits(within, prompts);
  std::vector<double> random_accuracies;
  for (const Member& member : members_) {
    if (member.is_random) random_accuracies.push_back(sums_[member.outcome.begin + 1] / prompts);
  }
  const bool has_runs = !setting_->dictionaries().input_files().empty();
  const Json found{
      {"ablation", setting_->given().experiment.settings().ablation},
      {"within", within_names[static_cast<std::size_t>(within)]},
      {"features", compare(within, feature_shares)},
      {"families", has_runs
                       ? compare(within, [&](const TermsByDictionary& terms) { return family_shares(terms, names); })
                       : Json()},
      {"shared", shared_features(within, names)},
      {"accuracy", mean_under(circuits, "/accuracy")},
      {"random_accuracy", mean_of(random_accuracies)},
      {"error_share", mean_under(circuits, "/shares/error")},
      {"bias_share", mean_under(circuits, "/shares/bias")},
      {"explained_variance", mean_under(circuits, "/explained_variance")},
      {"circuits", circuits}};
  // With null for NaN.
  Json view = Json::parse(format_json_line(found));
  view["verdict"] = overlap_verdict(view);
  return view;
}

Json FeatureOverlap::measure(Output& out, Json& record) {
  const std::vector<Prompt> prompts = setting_->prompts(record);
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
  sums_ = sum_over_batches(out, piece, {batches, std::ssize(members_) + 1, start});
  return Json::parse(out.comm().from_root([&] {
    FeatureNames names = setting_->dictionaries().read_names();
    return Json::array({describe(Within::circuit, std::ssize(prompts), names),
                        describe(Within::model, std::ssize(prompts), names)})
        .dump();
  }));
}

std::string overlap_verdict(const Json& view) {
  const Json& features = view.at("features");
  if (features.at("mean").is_null()) return "undecided";
  if (!explains_enough(view.at("explained_variance"), view.at("error_share"))) return "too-little-explained";
  if (features.at("chance").is_null()) return "undecided";
  if (features.at("mean") > features.at("chance_range").at(1)) return "more-than-chance";
  return features.at("mean") < features.at("chance_range").at(0) ? "less-than-chance" : "as-by-chance";
}

}  // namespace mechgraph
