#include "effects/pipeline/explanation.hpp"

#include <ATen/ops/stack.h>

#include <cmath>
#include <numeric>

#include "effects/pipeline/summed_piece.hpp"
#include "effects/results/profile_overlap.hpp"
#include "io/csv.hpp"
#include "io/utf8.hpp"
#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

/// How many terms the page shows of an edge or a node, and of a whole circuit.
constexpr Index shown_terms = 8;
constexpr Index shown_profile = 50;
/// How many of the example's last tokens the attention patterns show.
constexpr Index shown_tokens = 48;

/// A row for each query, as far as it sees.
std::vector<std::vector<double>> lower_triangle(std::span<const double> pattern, Index tokens) {
  std::vector<std::vector<double>> rows(tokens);
  for (Index query = 0; query < tokens; ++query) {
    for (Index key = 0; key <= query; ++key)
      rows[query].push_back(std::round(1000 * pattern[query * tokens + key]) / 1000);
  }
  return rows;
}

std::string token_text(const Tokenizer& tokenizer, Index token) {
  return escape_invalid_bytes(tokenizer.decode(std::array{static_cast<TokenId>(token)}));
}

}  // namespace

void Explanation::Carried::add(const Carried& other) {
  score += other.score;
  terms.resize(other.terms.size());
  std::ranges::transform(totals, other.totals, totals.begin(), std::plus());
  std::ranges::transform(terms, other.terms, terms.begin(), std::plus());
}

Explanation::Explanation(SplitCircuits& setting, Index number, Within within)
    : setting_(&setting),
      number_(number),
      circuit_(&setting.given().circuits[number]),
      within_(within),
      edges_(circuit_->edges()) {
  const EdgeGraph& graph = setting.graph();
  for (const Index edge : edges_) {
    const Index source = graph.source_of(edge);
    bundles_.push_back({source,
                        {graph.destination_of(edge)},
                        layout_.take(setting.terms_of(source)),
                        layout_.take(Bundle::parts).begin});
  }
  scores_ = layout_.take(std::ssize(edges_));
  outcome_ = layout_.take(2);
  averaged_ = layout_.size();
  fit_ = setting.take_fit(*circuit_, layout_);
  full_fit_ = setting.take_fit(*circuit_, layout_);
}

void Explanation::add_batch(Prompts prompts, std::span<double> sums) const {
  EdgeSplitter& splitter = setting_->splitter();
  splitter.load(prompts);
  splitter.add_full_fit(full_fit_, sums);
  splitter.add_outcomes(circuit_->gates(), part(sums, outcome_));
  const std::vector<float> scores =
      splitter.add_terms(setting_->gates(*circuit_, within_), bundles_, setting_->steps(), fit_, sums);
  for (Index i = 0; i < scores_.size(); ++i) sums[scores_.begin + i] += scores[edges_[i]];
}

void Explanation::add_example(const Prompt& prompt, std::span<double> sums) const {
  EdgeSplitter& splitter = setting_->splitter();
  splitter.load({&prompt, 1});
  const auto within = [&](Within model) {
    return splitter.patterns(setting_->gates(*circuit_, model), std::ssize(example_));
  };
  std::ranges::copy(to_vector<double>(at::stack({within(Within::circuit), within(Within::model)})),
                    &sums[patterns_.begin]);
}

void Explanation::measure(Output& out, const std::string& piece, const std::string& fingerprint, Prompts prompts) {
  const std::vector<TokenId>& first = prompts.front().tokens;
  example_.assign(first.end() - std::min(std::ssize(first), shown_tokens), first.end());
  const GraphShape& shape = setting_->graph().shape();
  patterns_ = layout_.take(2 * shape.layers * shape.heads * std::ssize(example_) * std::ssize(example_));
  // Sorted prompts share more of their beginnings.
  std::vector<Prompt> sorted(prompts.begin(), prompts.end());
  std::ranges::sort(sorted);
  const std::vector<Range> batches = setting_->splitter().cut(sorted);
  const auto start = [&](Index i) {
    return [&, i](Index /*job*/, std::span<double> sums) {
      if (i == 0) add_example(prompts.front(), sums);
      add_batch(Prompts(sorted).subspan(batches[i].begin, batches[i].size()), sums);
    };
  };
  sums_ = sum_over_batches(out, {piece, fingerprint, layout_.size(), ResultFolder::presentation()},
                           {batches, 1, start, [&] { setting_->splitter(); }});
  for (double& sum : std::span(sums_).first(averaged_)) sum /= std::ssize(prompts);
}

Explanation::Carried Explanation::of_edge(Index place) const {
  const Bundle& bundle = bundles_[place];
  Carried carried{
      sums_[scores_.begin + place], {}, {sums_.begin() + bundle.terms.begin, sums_.begin() + bundle.terms.end}};
  std::copy_n(&sums_[bundle.totals], Bundle::parts, carried.totals.begin());
  return carried;
}

std::map<Index, Explanation::Carried> Explanation::by_source() const {
  std::map<Index, Carried> nodes;
  for (Index i = 0; i < std::ssize(edges_); ++i) nodes[bundles_[i].source].add(of_edge(i));
  return nodes;
}

std::vector<Explanation::Carried> Explanation::by_dictionary() const {
  std::vector<Carried> sums(setting_->dictionaries().members().size());
  for (const auto& [source, node] : by_source()) {
    if (const std::optional<Index> dictionary = setting_->dictionary_of(source)) sums[*dictionary].add(node);
  }
  return sums;
}

ExplainedCircuit Explanation::figures() {
  std::vector<NodeTotals> nodes;
  for (const auto& [source, node] : by_source()) {
    if (source != 0) nodes.push_back(node.totals);
  }
  ExplainedCircuit result;
  result.within = within_names[static_cast<std::size_t>(within_)];
  result.edges = std::ssize(edges_);
  result.logit_difference = sums_[outcome_.begin];
  result.accuracy = sums_[outcome_.begin + 1];
  result.shares = shares_of(nodes);
  for (Index i = 0; i < std::ssize(edges_); ++i) {
    const Carried edge = of_edge(i);
    result.largest_score = std::max(result.largest_score, std::abs(edge.score));
    const double sum =
        std::accumulate(edge.terms.begin(), edge.terms.end(), edge.totals[Bundle::error] + edge.totals[Bundle::bias]);
    result.largest_gap = std::max(result.largest_gap, std::abs(edge.score - sum));
  }
  result.explained_variance = typical_explained_variance(fit_, sums_);
  result.full_explained_variance = typical_explained_variance(full_fit_, sums_);
  const std::map<Hook, double> inside = explained_variances(fit_, sums_);
  const std::map<Hook, double> full = explained_variances(full_fit_, sums_);
  for (const ChosenDictionaries::Member& member : setting_->dictionaries().members()) {
    if (inside.contains(member.hook()))
      result.dictionaries.push_back({member.name, inside.at(member.hook()), full.at(member.hook())});
  }
  return result;
}

LargestTerms Explanation::profile(FeatureNames& names) const {
  return names.largest(column(by_dictionary(), &Carried::terms), shown_profile);
}

CarriedTerms Explanation::describe(Index source, const Carried& carried, FeatureNames& names,
                                   std::map<std::string, DictionaryNames>& known) const {
  CarriedTerms found{carried.score, carried.totals[Bundle::features], carried.totals[Bundle::error],
                     carried.totals[Bundle::bias]};
  const std::vector<RankedTerm> largest = ranked_terms({carried.terms}, shown_terms);
  if (source == 0) {
    auto& tokens = found.top_tokens.emplace();
    for (const RankedTerm& term : largest)
      tokens.emplace_back(token_text(setting_->given().experiment.tokenizer(), term.number), term.value);
  }
  const std::optional<Index> dictionary = setting_->dictionary_of(source);
  if (!dictionary) return found;
  DictionaryNames& own = known[found.dictionary.emplace(names.dictionary_name(*dictionary))];
  auto& features = found.top_features.emplace();
  for (const RankedTerm& term : largest) {
    features.emplace_back(term.number, term.value);
    const auto [entry, is_new] = own.features.try_emplace(std::to_string(term.number));
    if (is_new) entry->second = names.naming(*dictionary, term.number);
  }
  auto& families = found.top_families.emplace();
  for (const RankedTerm& term : ranked_terms({names.by_family(*dictionary, carried.terms)}, shown_terms)) {
    families.emplace_back(term.number, term.value);
    (own.families ? *own.families : own.families.emplace())[std::to_string(term.number)] =
        names.family_name(*dictionary, term.number);
  }
  return found;
}

AttentionExample Explanation::describe_example() const {
  const EdgeGraph& graph = setting_->graph();
  const GraphShape& shape = graph.shape();
  const Index tokens = std::ssize(example_);
  const Weights nodes = node_weights(graph, *circuit_);
  AttentionExample example;
  for (const TokenId token : example_)
    example.tokens.push_back(token_text(setting_->given().experiment.tokenizer(), token));
  for (Index head = 0; head < shape.layers * shape.heads; ++head) {
    const Index node = graph.head_source(head / shape.heads, head % shape.heads);
    for (Index within = 0; within < 2 && nodes[node] > 0; ++within) {
      const Index first = patterns_.begin + (within * shape.layers * shape.heads + head) * tokens * tokens;
      example.heads[graph.node_name(node)][within_names[within]] =
          lower_triangle(std::span(sums_).subspan(first), tokens);
    }
  }
  return example;
}

CircuitDetails Explanation::details(FeatureNames& names) const {
  const EdgeGraph& graph = setting_->graph();
  CircuitDetails result{.example = describe_example()};
  for (const auto& [source, node] : by_source())
    result.nodes[graph.node_name(source)] = describe(source, node, names, result.names);
  for (Index i = 0; i < std::ssize(edges_); ++i)
    result.edges[graph.edge_name(edges_[i])] = describe(bundles_[i].source, of_edge(i), names, result.names);
  return result;
}

std::string Explanation::edge_rows() const {
  std::string rows;
  for (Index i = 0; i < std::ssize(edges_); ++i) {
    const Carried edge = of_edge(i);
    std::vector<std::string> cells{std::to_string(number_), setting_->graph().edge_name(edges_[i]),
                                   term_cell(edge.score)};
    std::ranges::transform(edge.totals, std::back_inserter(cells), term_cell);
    rows += csv_row(cells);
  }
  return rows;
}

std::string Explanation::profile_rows(const FeatureNames& names) const {
  const std::vector<Carried> dictionaries = by_dictionary();
  std::vector<RankedTerm> terms = ranked_terms(column(dictionaries, &Carried::terms));
  for (Index i = 0; i < std::ssize(dictionaries); ++i) {
    for (const auto& [number, total] : {std::pair{error_term, Bundle::error}, {bias_term, Bundle::bias}}) {
      if (const double value = dictionaries[i].totals.at(total); value != 0) terms.push_back({i, number, value});
    }
  }
  sort_by_magnitude(terms);
  std::string rows;
  for (const RankedTerm& term : terms) rows += fmt::format("{},{}", number_, csv_row(names.feature_cells(term)));
  return rows;
}

void Explanation::write_terms(const Target& target, const std::string& fingerprint, const FeatureNames& names) const {
  std::vector<std::string> dictionaries;
  Ragged<FeatureId> features;
  std::vector<float> values;
  for (Index i = 0; i < std::ssize(edges_); ++i) {
    const std::optional<Index> dictionary = setting_->dictionary_of(bundles_[i].source);
    dictionaries.push_back(dictionary ? names.dictionary_name(*dictionary) : "");
    const Carried edge = of_edge(i);
    const auto add = [&](Index number, double value) {
      if (value == 0) return;
      features.values.push_back(static_cast<FeatureId>(number));
      values.push_back(static_cast<float>(value));
    };
    add(bias_term, edge.totals[Bundle::bias]);
    add(error_term, edge.totals[Bundle::error]);
    for (Index number = 0; number < std::ssize(edge.terms); ++number) add(number, edge.terms[number]);
    features.end_row();
  }
  Hdf5Writer file(Communicator::self(), target, "mechgraph.edge-terms");
  file.set_attribute("fingerprint", fingerprint);
  file.write_texts("edges", edge_names(setting_->graph(), *circuit_));
  file.write_texts("dictionaries", dictionaries);
  file.write_offsets("offsets", features.offsets);
  file.write("features", features.values);
  file.write("terms", values);
  file.commit();
}

}  // namespace mechgraph
