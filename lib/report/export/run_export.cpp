#include "report/export/run_export.hpp"

#include <charconv>

namespace mechgraph {
namespace {

Ragged<Index> cut_into_batches(const std::vector<Index>& rows) {
  Ragged<Index> batches;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end = std::lower_bound(first, rows.end(), *first + graphs_per_batch);
    batches.push_back(std::span(first, end));
    first = end;
  }
  return batches;
}

Range rows_within(const Ragged<Index>& batches, Range own) {
  return own.size() == 0 ? Range() : Range{batches[own.begin].front(), batches[own.end - 1].back() + 1};
}

std::optional<Passages> passages_to_export(const Communicator& comm, const RunReader& run, Range rows) {
  if (run.hides_text) return std::nullopt;
  comm.on_root([&] {
    try {
      run.read_activations();
    } catch (const InputError& error) {
      bad_input("the contexts need the activations: {}. --report.text false exports the rest", error.what());
    }
  });
  Passages passages = find_passages(comm, Activations(comm, run.activations()), run, rows);
  for (Passages::OfFeature& feature : passages.features) {
    std::erase_if(feature.contexts, [](const Passage& passage) { return passage.interval == motif_example; });
    std::ranges::stable_sort(feature.contexts, std::greater(),
                             [](const Passage& passage) { return std::pair(passage.interval, passage.center.value); });
  }
  return passages;
}

TokenEffects effects_in_row(const TokenEffects& all, Index row, Index count) {
  return {{all.tokens.begin() + row * count, all.tokens.begin() + (row + 1) * count},
          {all.values.begin() + row * count, all.values.begin() + (row + 1) * count}};
}

}  // namespace

RunExport::RunExport(const Communicator& comm, const RunReader& run, const std::vector<Index>& rows)
    : catalog_(comm.agreed([&] { return Catalog(run); })),
      rows_(cut_into_batches(rows)),
      partition_{rows_.rows(), comm.size()},
      own_rows_(rows_within(rows_, partition_.range(comm.rank()))),
      passages_(passages_to_export(comm, run, own_rows_)),
      data_(run, passages_ ? &*passages_ : nullptr) {
  if (run.motifs) motifs_.emplace(*run.motifs, run.vocabulary);
}

std::vector<ExportedFeature> RunExport::read(Index batch) const {
  const Range range = rows_within(rows_, {batch, batch + 1});
  const std::vector<FeatureGraph> graphs = run().graphs.read(range, {.roles = !run().profiles});
  std::vector<Profile> profiles = profiles_of(graphs, run().profiles);
  const ExtremeLogits logits = read_logits(run().folder.logits(), range).value_or(ExtremeLogits());
  const std::vector<ScoredMotif> motifs = motifs_of(graphs, run().motifs);
  std::vector<ExportedFeature> features;
  for (const Index row : rows_[batch]) {
    const Index i = row - range.begin;
    features.push_back({catalog_.name(graphs[i].id), &run().name_of(graphs[i].id), graphs[i].fraction,
                        std::move(profiles[i]), motifs_ ? motifs_->describe(motifs[i]) : Nullable<ShownMotif>(),
                        effects_in_row(logits.top, i, logits.per_feature),
                        effects_in_row(logits.bottom, i, logits.per_feature),
                        passages_ ? &passages_->features[row - own_rows_.begin] : nullptr});
  }
  return features;
}

std::vector<std::string> RunExport::texts_of(Index batch, const std::vector<Writer>& writers) const {
  const std::vector<ExportedFeature> features = read(batch);
  std::vector<std::string> joined;
  std::vector<std::string> texts(features.size());
  for (const Writer& write : writers) {
#pragma omp parallel for schedule(dynamic, 8)
    for (Index i = 0; i < std::ssize(features); ++i) texts[i] = write(features[i]);
    std::string& all = joined.emplace_back();
    for (const std::string& text : texts) all += text;
  }
  return joined;
}

RunExport::Context RunExport::add_tokens(JsonText& json, const ExportedFeature& feature, const Passage& passage) const {
  const FeatureData::Spelled spelled = data_.add_tokens(json, passage, feature.passages->nearby);
  Context context{spelled.center, std::vector<float>(spelled.tokens)};
  for (const auto& [token, value] : spelled.values) context.values[token] = value;
  return context;
}

std::string RunExport::origin_of(const Passage& passage) const {
  return passage.origin < 0 ? "" : passages_.value().origins[passage.origin];
}

JsonText& add_exactly(JsonText& json, float value) {
  if (value == 0) return json.raw("0");
  if (!std::isfinite(value)) return json.raw("null");
  std::array<char, 24> digits{};
  return json.raw({digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

JsonText& add_exactly(JsonText& json, std::span<const float> values) {
  return json.list(values, [&](float value) { add_exactly(json, value); });
}

}  // namespace mechgraph
