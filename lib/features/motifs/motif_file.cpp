#include "features/motifs/motif_file.hpp"

#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

/// The datasets with one number for each feature.
constexpr std::array<std::pair<const char*, float ScoredMotif::*>, 5> figures{
    {{"cutoffs", &ScoredMotif::cutoff},
     {"scores", &ScoredMotif::score},
     {"name_scores", &ScoredMotif::name_score},
     {"precisions", &ScoredMotif::precision},
     {"recalls", &ScoredMotif::recall}}};

/// Writes one member of the records of a list that each motif has.
template <typename Value, typename List, typename Member>
void write_column(Hdf5Writer& file, const std::string& name, const std::vector<ScoredMotif>& motifs, const List& list,
                  const Member& member) {
  std::vector<Value> values;
  for (const ScoredMotif& motif : motifs) {
    for (const auto& record : std::invoke(list, motif))
      values.push_back(static_cast<Value>(std::invoke(member, record)));
  }
  file.write(name, values);
}

template <typename List>
std::vector<Index> offsets_of(const std::vector<ScoredMotif>& motifs, const List& list) {
  std::vector<Index> offsets{0};
  for (const ScoredMotif& motif : motifs) offsets.push_back(offsets.back() + std::ssize(std::invoke(list, motif)));
  return offsets;
}

void read_terms(const Hdf5Reader& file, Range features, std::vector<ScoredMotif>& motifs) {
  const std::vector<Index> offsets = file.read_offsets("term_offsets", features);
  const Range all{offsets.front(), offsets.back()};
  const auto rules = file.read<std::int32_t>("term_rules", all);
  const auto places = file.read<std::int32_t>("term_places", all);
  const auto kinds = file.read<std::int32_t>("term_kinds", all);
  const auto tokens = file.read<TokenId>("term_tokens", all);
  const auto weights = file.read<float>("term_weights", all);
  for (Index row = 0; row < features.size(); ++row) {
    Motif& motif = motifs[row].motif;
    for (Index i = offsets[row] - all.begin; i < offsets[row + 1] - all.begin; ++i)
      motif.terms.push_back(
          {rules[i], static_cast<ItemPlace>(places[i]), {static_cast<ItemKind>(kinds[i]), tokens[i]}, weights[i]});
    if (!motif.is_well_formed()) file.refuse_as_damaged();
  }
}

void read_examples(const Hdf5Reader& file, Range features, std::vector<ScoredMotif>& motifs) {
  const std::vector<Index> offsets = file.read_offsets("example_offsets", features);
  const Range all{offsets.front(), offsets.back()};
  const auto outcomes = file.read<std::int32_t>("example_outcomes", all);
  const auto positions = file.read<Index>("example_positions", all);
  const auto values = file.read<float>("example_values", all);
  const auto predictions = file.read<float>("example_predictions", all);
  for (Index row = 0; row < features.size(); ++row) {
    for (Index i = offsets[row] - all.begin; i < offsets[row + 1] - all.begin; ++i) {
      if (static_cast<std::size_t>(outcomes[i]) >= outcome_names.size()) file.refuse_as_damaged();
      motifs[row].examples.push_back(
          {static_cast<MotifOutcome>(outcomes[i]), {positions[i], values[i]}, predictions[i]});
    }
  }
}

}  // namespace

void write_motifs(const Communicator& comm, const Target& target, const std::vector<ScoredMotif>& mine,
                  const AlikeTokens& alike, const StoredTokenizer& tokenizer, const std::string& fingerprint) {
  Hdf5Writer file(comm, target, motifs_format);
  file.write_texts("names", column(mine, &ScoredMotif::name));
  for (const auto& [name, figure] : figures) file.write(name, column(mine, figure));

  const auto terms = [](const ScoredMotif& each) -> const std::vector<MotifTerm>& { return each.motif.terms; };
  file.write_offsets("term_offsets", offsets_of(mine, terms));
  write_column<std::int32_t>(file, "term_rules", mine, terms, &MotifTerm::rule);
  write_column<std::int32_t>(file, "term_places", mine, terms, &MotifTerm::place);
  write_column<std::int32_t>(file, "term_kinds", mine, terms, [](const MotifTerm& term) { return term.item.kind; });
  write_column<TokenId>(file, "term_tokens", mine, terms, [](const MotifTerm& term) { return term.item.token; });
  write_column<float>(file, "term_weights", mine, terms, &MotifTerm::weight);

  constexpr auto examples = &ScoredMotif::examples;
  file.write_offsets("example_offsets", offsets_of(mine, examples));
  write_column<std::int32_t>(file, "example_outcomes", mine, examples, &MotifExample::outcome);
  write_column<Index>(file, "example_positions", mine, examples, [](const auto& each) { return each.event.position; });
  write_column<float>(file, "example_values", mine, examples, [](const auto& each) { return each.event.value; });
  write_column<float>(file, "example_predictions", mine, examples, &MotifExample::predicted);

  const AlikeTokens none;
  file.write_offsets("alike_offsets", (comm.is_root() ? alike : none).offsets);
  file.write("alike_tokens", (comm.is_root() ? alike : none).values);
  file.write("tokenizer", std::span<const char>(tokenizer.json).first(comm.is_root() ? tokenizer.json.size() : 0));
  file.set_attribute("bos", tokenizer.bos);
  file.set_attribute("fingerprint", fingerprint);
  file.commit();
}

std::optional<MotifFile> MotifFile::open(const Path& path) {
  return std::filesystem::exists(path) ? std::optional(MotifFile(path)) : std::nullopt;
}

std::vector<ScoredMotif> MotifFile::read(Range features) const {
  std::vector<ScoredMotif> motifs(features.size());
  for (Index row = 0; std::string& name : file_.read_texts("names", features)) motifs[row++].name = std::move(name);
  for (const auto& [name, figure] : figures) {
    for (Index row = 0; const float value : file_.read<float>(name, features)) motifs.at(row++).*figure = value;
  }
  read_terms(file_, features, motifs);
  read_examples(file_, features, motifs);
  return motifs;
}

std::vector<ScoredMotif> MotifFile::read_each(std::span<const FeatureId> features) const {
  std::vector<ScoredMotif> motifs;
  for (auto first = features.begin(); first != features.end();) {
    const auto end = std::lower_bound(first, features.end(), *first + graphs_per_batch);
    const Range ids{*first, *(end - 1) + 1};
    std::vector<ScoredMotif> batch = read(ids);
    for (; first != end; ++first) motifs.push_back(std::move(batch[*first - ids.begin]));
  }
  return motifs;
}

AlikeTokens MotifFile::alike(Index tokens) const {
  AlikeTokens alike{file_.read_offsets("alike_offsets", {0, file_.length("alike_offsets") - 1})};
  alike.values = file_.read<TokenId>("alike_tokens", {0, alike.total()});
  if (!std::ranges::all_of(alike.values, [&](TokenId token) { return token >= 0 && token < tokens; }))
    file_.refuse_as_damaged();
  return alike;
}

StoredTokenizer MotifFile::tokenizer() const {
  const std::vector<char> json = file_.read<char>("tokenizer");
  return {{json.begin(), json.end()}, static_cast<TokenId>(file_.integer_attribute("bos"))};
}

std::vector<ScoredMotif> motifs_of(const std::vector<FeatureGraph>& graphs, const std::optional<MotifFile>& file) {
  return file ? file->read_each(column(graphs, &FeatureGraph::id)) : std::vector<ScoredMotif>(graphs.size());
}

}  // namespace mechgraph
