#include "features/training/trainee.hpp"

#include "io/json_parser.hpp"
#include "io/published_paths.hpp"
#include "job/migrate/configs.hpp"
#include "job/migrate/dictionaries.hpp"
#include "job/migrate/results.hpp"
#include "load/dictionaries/saelens.hpp"
#include "load/dictionaries/weight_files.hpp"

namespace mechgraph {

InputRecipe checked_recipe(const TrainSettings& settings, const std::string& hook, const Architecture& model) {
  if (model.rms_norm && settings.input.center == true) {
    bad_input("SAELens would not centre the inputs of this model, which has RMS norms. Leave out --sae.center");
  }
  const InputSettings input = settings.input.or_else({.hook = hook});
  const InputRecipe hooks = input.hooks(model);
  if (settings.trainer.skip == true && !hooks.output)
    bad_input("train.skip is for a transcoder. Say what that predicts, as in --sae.output-hook hook_mlp_out");
  return input.or_else({.center = !model.rms_norm && hooks.hook.is_of_the_stream()}).recipe(model);
}

Trainee::Trainee(Output& output, const TrainSettings& settings, TrainerSettings own, Index batch, InputRecipe input,
                 PretrainedModel pretrained, const Corpus& corpus)
    : out(&output),
      recipe(std::move(input)),
      model(std::move(pretrained)),
      resolved(settings),
      trainer(std::move(own)),
      corpus_name(without_folders(settings.corpus.description())) {
  out->comm().broadcast(model.sha256);
  const std::string hook = recipe.hook.name();
  const std::string name = settings.member_name(hook, trainer);
  title = name.empty() ? hook : name;
  if (!title.starts_with(hook)) title = fmt::format("{} ({})", hook, name);
  resolved.trainer = trainer;
  resolved.model = model.resolved;
  resolved.input = InputSettings::of(recipe);
  resolved.corpus.paths = corpus.pinned_paths();
  recipe.filter.masked_ids = corpus.masked_tokens();
  if (!settings.input.center) origins["sae.center"] = "the model";
  trainer.batch = batch;
  TrainSettings used = resolved;
  used.trainer = trainer;
  // train.min-steps acts only through the batch. Only rows without BOS have outliers, which are not trained on.
  fingerprint = fingerprint_of(
      fmt::format("{} {} {}{}", model.sha256, corpus.fingerprint(), corpus.max_tokens().value_or(0),
                  recipe.prepend_bos ? "" : " without outliers"),
      fingerprinted_training_options(without(used.method_options(), {"train.min-steps"}), recipe.output.has_value()));
  out->start({.texts = corpus.files(),
              .config = format_config(
                  "training", "train",
                  join({resolved.method_options(), resolved.model.options(), resolved.corpus.options()}), origins),
              .costly = {{saelens_config_file, fingerprint, "the files of another dictionary"},
                         {"checkpoint-*", checkpoint_fingerprint(), "the unfinished training of another dictionary"}},
              .late_files = {trained_rows_file}});
  is_due = !out->due({stage()}).empty();
}

Stage Trainee::stage() const {
  // Users edit cfg.json, as they do SAELens's own. It marks a folder as a dictionary, so it goes first and comes last.
  return {.name = "save " + title,
          .file = saelens_weights_file,
          .fingerprint = fingerprint,
          .dependents = {saelens_config_file, trained_rows_file},
          .views = {saelens_config_file},
          .checkpoints = {{checkpoint(), checkpoint_fingerprint()}}};
}

TrainingRecord Trainee::stored_record() const {
  const Path file = out->folder() / saelens_config_file;
  const Json config = read_json(file);
  return parse_result<TrainingRecord>(
      upgraded_training_record(JsonFields(config, file).object("metadata").at("mechgraph")), file);
}

void Trainee::write(const DictionaryConfig& config, const DictionaryWeights& weights, const TrainedRows& rows,
                    const TrainingRecord& record) const {
  InputRecipe stored = recipe;
  // BOS goes without saying.
  if (resolved.corpus.mask_tokens.empty()) stored.filter = {};
  Stage saving = stage();
  saving.make = [&](const Target& target) {
    out->comm().on_root([&] {
      rows.write(out->target(trained_rows_file, fingerprint));
      write_weights(target, weights);
      write_saelens_config(out->target(saelens_config_file, fingerprint), config, stored, weights.skip.defined(),
                           transformer_lens_name(resolved.model.name), record);
    });
  };
  out->ensure({saving});
}

}  // namespace mechgraph
