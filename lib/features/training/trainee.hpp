#pragma once

#include "engine/codes/dictionary_scores.hpp"
#include "features/inputs/model_text.hpp"
#include "features/inputs/trained_rows.hpp"
#include "features/training/settings.hpp"
#include "io/ini.hpp"
#include "job/output.hpp"

namespace mechgraph {

struct DictionaryWeights;

/// Refuses a hook, and other settings, that the model cannot follow.
InputRecipe checked_recipe(const TrainSettings& settings, const std::string& hook, const Architecture& model);

/// One dictionary to train, with its inputs found and checked, and its folder.
struct Trainee {
  /// Collective. Starts the job of `output`, which refuses a folder with another dictionary, and finds what is due.
  /// `own` is one of `each_trainer`, and `batch` the one that suits the corpus.
  Trainee(Output& output, const TrainSettings& settings, TrainerSettings own, Index batch, InputRecipe input,
          PretrainedModel pretrained, const Corpus& corpus);

  std::string checkpoint() const { return fmt::format("checkpoint-{}.safetensors", checkpoint_fingerprint()); }
  std::string checkpoint_fingerprint() const { return fingerprint.substr(0, 12); }

  /// On the root, once it is trained.
  TrainingRecord stored_record() const;
  /// Collective. The root's arguments count.
  void write(const DictionaryConfig& config, const DictionaryWeights& weights, const TrainedRows& rows,
             const TrainingRecord& record) const;

  Output* out;
  /// For messages: the hook, and the name within a set if that says more.
  std::string title;
  InputRecipe recipe;
  PretrainedModel model;
  /// As config.ini has them.
  TrainSettings resolved;
  /// The trainer's settings of `resolved`, with the batch that suits the corpus.
  TrainerSettings trainer;
  /// As it was given, and fit to publish.
  std::string corpus_name;
  Origins origins;
  std::string fingerprint;
  bool is_due = false;

 private:
  Stage stage() const;
};

}  // namespace mechgraph
