#pragma once

#include "dictionary_set/names/feature_names.hpp"
#include "dictionary_set/names/used_dictionary.hpp"
#include "engine/effects/placed_dictionary.hpp"
#include "engine/recipe/dictionary_choice.hpp"
#include "features/pipeline/health_check.hpp"

namespace mechgraph {

/// The `model()` that `ChosenDictionaries` would have. Not collective.
PretrainedModel model_of_choice(const DictionaryChoice& choice, const ModelSettings& model, const HubSettings& hub);

/// The dictionaries of a choice, found and checked but not loaded, in the order of their hooks.
class ChosenDictionaries {
 public:
  struct Member {
    std::string name;
    PretrainedDictionary dictionary;
    /// The folder of the dictionary's run. Empty if it has none.
    Path run;
    HealthRule rule = HealthRule::binding;

    Hook hook() const { return dictionary.recipe.predicted(); }
  };

  /// Collective. Without a model's name, it takes that of the first dictionary. Unless `any_model`, it refuses a
  /// dictionary of another model. It keeps only those that `is_wanted`, and refuses two of one hook.
  ChosenDictionaries(const Communicator& comm, const DictionaryChoice& choice, const ModelSettings& model,
                     bool any_model, const std::function<bool(const PretrainedDictionary&)>& is_wanted);

  const std::vector<Member>& members() const { return members_; }
  /// The whole model, with all its weights.
  const PretrainedModel& model() const { return model_; }
  std::vector<DictionaryConfig> configs() const;

  /// A hash of the model, the dictionaries and how they are read.
  std::string fingerprint() const;
  std::vector<UsedDictionary> used() const;
  /// The input files whose text the results will hold.
  std::vector<Path> input_files() const;
  /// Tells the user if the prompts do not start as the dictionaries' rows did.
  void note_other_start(bool prompts_have_bos) const;

  Index bytes_on(const Device& device) const;
  /// Loads the dictionaries after their health check, which runs the model on a short text. So call it before the job's
  /// first new file, and under MPI within `agree`.
  std::vector<PlacedDictionary> load(const Checkpoint& checkpoint, const Device& device) const;
  FeatureNames read_names() const;

 private:
  std::vector<Member> members_;
  PretrainedModel model_;
};

}  // namespace mechgraph
