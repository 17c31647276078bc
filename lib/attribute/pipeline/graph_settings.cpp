#include "attribute/pipeline/graph_settings.hpp"

#include "io/formats.hpp"
#include "job/folder.hpp"
#include "job/migrate/configs.hpp"
#include "job/storage/ledger.hpp"

namespace mechgraph {
namespace {

const std::vector<std::string> freeze_names{"none", "attention", "all"};

}  // namespace

AttributeSettings AttributeSettings::of_folder(const Path& folder) {
  const ResultFolder own{folder};
  // A job that was stopped has no summary, and a copy may have no ledger.
  const bool has_graphs =
      own.summary_format() == attributions_format || Ledger(folder / folder_ledger).format == attributions_format;
  if (!has_graphs || !std::filesystem::exists(own.config()))
    bad_input("{} is no folder of `mechgraph attribute`", folder.string());
  AttributeSettings settings;
  settings.compute.precision = Precision::fp32;
  assign(read_config(own.config()).values, settings.options());
  settings.file.path.clear();
  settings.logit_names.clear();
  settings.interventions.clear();
  return settings;
}

std::string AttributeSettings::freeze_name() const {
  return freeze_names.at(static_cast<std::size_t>(freeze));
}

Options AttributeSettings::matrix_options() {
  return {integer_option("logits.most", logits.most, 1, 1000, "the most next tokens to explain"),
          number_option("logits.probability", logits.probability, 0, 1, "or fewer, if they are this likely together"),
          integer_option("max-features", most_features, 1, Index{1} << 30, "all",
                         "keep only this many, the most influential; the others count as errors")};
}

Options AttributeSettings::reading_options() {
  return {
      number_option("prune.nodes", thresholds.nodes, 0, 1, "keep the nodes that hold this share of the influence"),
      number_option("prune.edges", thresholds.edges, 0, 1, "and of their edges, those that hold this share"),
      integer_option("groups", groups, 0, 1000, "the most groups to make of the kept features"),
      integer_option("groups.check", checked_features, 0, 10'000,
                     "test the groups by ablating up to this many features, one at a time"),
      enum_option("intervene.freeze", freeze, freeze_names,
                  "what an ablation or intervention leaves as it was: none, attention (its patterns), or all (norms "
                  "and MLPs too)"),
      text_option("neuronpedia.model", neuronpedia_model,
                  "also write each graph for Neuronpedia, which knows the model by this id"),
      text_option("neuronpedia.details", neuronpedia_details, "the URL at which you host the folder features/ for it")};
}

Option AttributeSettings::intervene_option() {
  return texts_option("intervene", interventions,
                      "ablate these together, as LAYER:FEATURE,LAYER:FEATURE@POSITION,group:N; with x2 or =5 after "
                      "them, scale or set them");
}

Options AttributeSettings::prompt_options() {
  return join(
      {{texts_option("logits.token", logit_names,
                     "explain this next token instead, as it is printed or as #ID; or a difference, as TOKEN - TOKEN")},
       matrix_options(),
       reading_options(),
       {intervene_option()}});
}

Options AttributeSettings::options() {
  return join(
      {{path_option("file", file.path, "prompts in place of PROMPT: one on each line, or in each row of a data file"),
        file.text_field_option(),
        text_option("logits.field", file.target_field, "that file's field with each prompt's --logits.token, or none")},
       prompt_options(),
       {flag_option("details", details, "write the kept features' contexts for circuit-tracer's viewer"),
        flag_option("any-model", any_model, "accept transcoders of a model of the same shape but with other weights")},
       transcoders.options(),
       model.options(),
       compute.options()});
}

}  // namespace mechgraph
