#include "report/export/neuronpedia_layout.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <ranges>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/results/delphi_explanations.hpp"
#include "features/results/explanations.hpp"
#include "io/gzip.hpp"
#include "io/hash.hpp"

// Each line is a row of a table of Neuronpedia's database. Its import takes the columns from a file's first line, so
// all lines of a file have the same keys.

namespace mechgraph {
namespace {

/// The account that every installation of Neuronpedia starts with, and that owns what is imported.
constexpr const char* neuronpedia_bot = "clkht01d40000jv08hvalcvly";
constexpr std::array neuronpedia_tables{"features", "activations", "explanations"};

std::string batch_file(const char* table, Index batch) {
  return fmt::format("{}/batch-{}.jsonl.gz", table, batch);
}

/// Writes a feature's rows of Neuronpedia's tables. Several threads may share one.
class NeuronpediaRows {
 public:
  NeuronpediaRows(const RunExport& source, const NeuronpediaId& id)
      : source_(&source),
        id_(&id),
        salt_(sha256(id.model + "/" + id.source + source.run().summary.activations_checksum)) {}

  std::string feature_row(const ExportedFeature& feature) const {
    JsonText json = start(feature);
    json.key("sourceSetName").text(id_->source_set()).key("creatorId").text(neuronpedia_bot);
    add_exactly(json.key("maxActApprox"), feature.profile.highest);
    add_exactly(json.key("frac_nonzero"), static_cast<float>(feature.fraction));
    const auto add_token = [&](TokenId token) { source_->add_token(json, token); };
    add_exactly(json.key("pos_str").list(feature.promoted.tokens, add_token).key("pos_values"),
                feature.promoted.values);
    add_exactly(json.key("neg_str").list(feature.suppressed.tokens, add_token).key("neg_values"),
                feature.suppressed.values);
    const Histogram histogram = feature.passages != nullptr ? feature.passages->histogram : Histogram();
    Index bins = std::ssize(histogram.counts);
    while (bins > 0 && histogram.counts.at(bins - 1) == 0) --bins;
    json.key("freq_hist_data_bar_heights").list(std::span(histogram.counts).first(bins), [&](Index count) {
      json.whole(count);
    });
    json.key("freq_hist_data_bar_values").list(std::views::iota(Index{0}, bins), [&](Index bin) {
      add_exactly(json, static_cast<float>((bin + 0.5) * histogram.bin_width));
    });
    return json.close('}').str() + "\n";
  }

  std::string activation_rows(const ExportedFeature& feature) const {
    std::string lines;
    for (std::size_t i = 0; feature.passages != nullptr && i < feature.passages->contexts.size(); ++i) {
      const Passage& passage = feature.passages->contexts[i];
      JsonText json = start(feature);
      json.key("id").text(row_id(feature, fmt::format("a{}", i))).key("creatorId").text(neuronpedia_bot);
      const auto [center, values] = source_->add_tokens(json, feature, passage);
      const auto highest = std::ranges::max_element(values);
      add_exactly(json.key("values"), values).key("maxValueTokenIndex").whole(highest - values.begin());
      add_exactly(json.key("maxValue"), *highest).key("qualifyingTokenIndex").whole(center);
      add_exactly(json.key("minValue"), std::ranges::min(values));
      add_bin(json, feature.profile, passage.interval);
      lines += json.close('}').str() + "\n";
    }
    return lines;
  }

  /// The name comes first, since an importer takes the first as the name. What has failed its test stays out: the
  /// layout could not say so.
  std::string explanation_rows(const ExportedFeature& feature) const {
    const RunReader& run = source_->run();
    std::string lines;
    const auto add = [&](const std::string& text, const DescriptionAuthor& author, const std::string& notes) {
      if (text.empty()) return;
      JsonText json = start(feature);
      json.key("id").text(row_id(feature, "e" + sha256(text).substr(0, 8))).key("authorId").text(neuronpedia_bot);
      json.key("description").text(text).key("notes").text(notes);
      // Neuronpedia's column for the model takes only those that its database lists. It ignores a key that is no
      // column.
      lines += json.key("mechgraph").raw(format_json_line(author)).close('}').str() + "\n";
    };
    add(run.given_names.of_feature(feature.name.feature), {export_source}, "A name that was given in mechgraph");
    for (const Description& description : run.descriptions.of(feature.name.feature)) {
      if (!description.may_name()) continue;
      add(description.text, {description.source, description.llm},
          fmt::format("From mechgraph: {}; {}", description.byline(), fmt::join(description.score_lines(), "; ")));
    }
    if (feature.motif && feature.motif->name) {
      add(*feature.motif->name, {export_source},
          fmt::format("A motif from mechgraph, with a held-out correlation of {:.2f}", feature.motif->name_score));
    }
    return lines;
  }

 private:
  JsonText start(const ExportedFeature& feature) const {
    JsonText json;
    json.open("{").key("modelId").text(id_->model).key("layer").text(id_->source);
    json.key("index").text(std::to_string(feature.name.feature));
    return json;
  }

  /// A row's id is the same in each export, so that importing one again adds no copies.
  std::string row_id(const ExportedFeature& feature, const std::string& item) const {
    return fmt::format("mg{}f{}{}", salt_.substr(0, 12), feature.name.feature, item);
  }

  /// The strongest contexts have -1 as the start and the share of their bin.
  static void add_bin(JsonText& json, const Profile& profile, Index interval) {
    const bool is_drawn = interval < interval_count;
    const float step = profile.highest / interval_count;
    add_exactly(json.key("binMin"), is_drawn ? step * interval : -1);
    add_exactly(json.key("binMax"), is_drawn ? step * (interval + 1) : profile.highest);
    add_exactly(json.key("binContains"),
                is_drawn ? static_cast<float>(profile.intervals.at(interval).count) / profile.count : -1);
  }

  const RunExport* source_;
  const NeuronpediaId* id_;
  std::string salt_;
};

/// The records, by file. Neuronpedia's import makes these rows only where it lacks them. A run does not know its
/// model's sizes.
std::map<std::string, Json> neuronpedia_records(const RunReader& run, const NeuronpediaId& id) {
  const Json shared{{"creatorId", neuronpedia_bot}, {"visibility", "UNLISTED"}};
  const std::string set = id.source_set();
  const Json described{{"name", set}, {"description", set}, {"creatorName", "mechgraph"}, {"urls", Json::array()}};
  std::map<std::string, Json> records{
      {"release.jsonl", described},
      {"sourceset.jsonl", described},
      {"model.jsonl",
       {{"id", id.model},
        {"displayName", id.model},
        {"displayNameShort", id.model},
        {"owner", "unknown"},
        {"layers", 0},
        {"neuronsPerLayer", 0}}},
      {"source.jsonl",
       {{"id", id.source}, {"modelId", id.model}, {"setName", set}, {"num_prompts", run.summary.documents}}}};
  records["sourceset.jsonl"].update({{"modelId", id.model}, {"releaseName", set}});
  for (Json& record : std::views::values(records)) record.update(shared);
  return records;
}

}  // namespace

NeuronpediaId NeuronpediaId::of(const RunReader& run, const std::string& given) {
  std::string id = given.empty() ? find_explanations(run.folder, run.summary, {}).id : given;
  if (const std::optional<Index> layer = layer_in_name(run.summary.inputs.hook))
    id = replace_all(id, "*", std::to_string(*layer));
  const std::size_t slash = id.find('/');
  if (slash == std::string::npos || id.find('*') != std::string::npos) {
    bad_input("{} has no id at Neuronpedia. Give it a model and a source, as in --neuronpedia gpt2-small/6-res-mine",
              run.folder.root.string());
  }
  return {id.substr(0, slash), id.substr(slash + 1)};
}

std::string NeuronpediaId::source_set() const {
  const std::size_t dash = source.find('-');
  return dash != std::string::npos && parse_integer(source.substr(0, dash)) ? source.substr(dash + 1) : source;
}

void write_neuronpedia_layout(Output& out, const RunExport& source, const NeuronpediaId& id) {
  const Communicator& comm = out.comm();
  const std::map<std::string, Json> records = neuronpedia_records(source.run(), id);
  std::vector<Stage> stages;
  for (Index batch = 0; batch < source.batches().count; ++batch) {
    for (const char* table : neuronpedia_tables) stages.push_back({table, batch_file(table, batch)});
  }
  comm.on_root([&] {
    // Neuronpedia's import starts with these, so a folder that a kill has left unfinished cannot pass for whole.
    for (const std::string& name : std::views::keys(records)) {
      out.files().claim(name);
      out.files().retire(name);
    }
    for (const std::string& name : out.files().names()) {
      if (::fnmatch("*/batch-*.jsonl.gz", name.c_str(), FNM_PATHNAME) == 0) out.files().retire(name);
    }
  });
  const SharedFiles shared = out.share(stages);
  comm.agree([&] {
    const NeuronpediaRows rows(source, id);
    const Range own = source.batches().range(comm.rank());
    Progress progress("export", "batches", own.size());
    for (Index batch = own.begin; batch < own.end; ++batch) {
      const std::vector<std::string> texts =
          source.texts_of(batch, {std::bind_front(&NeuronpediaRows::feature_row, &rows),
                                  std::bind_front(&NeuronpediaRows::activation_rows, &rows),
                                  std::bind_front(&NeuronpediaRows::explanation_rows, &rows)});
      // Neuronpedia's import fails on a file without a line.
      for (std::size_t i = 0; i < texts.size(); ++i) {
        if (!texts[i].empty()) write_file(shared.target(batch_file(neuronpedia_tables.at(i), batch)), gzip(texts[i]));
      }
      progress.advance(1);
    }
  });
  comm.on_root([&] {
    for (const auto& [name, record] : records) out.files().write_exactly(name, format_json_line(record) + "\n");
  });
}

}  // namespace mechgraph
