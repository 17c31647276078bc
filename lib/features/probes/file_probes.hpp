#pragma once

#include "features/pipeline/loaded_dictionaries.hpp"
#include "features/probes/tasks.hpp"

namespace mechgraph {

/// The probes of one labelled file's tasks, for dictionaries that share a pass. Not collective.
class FileProbes {
 public:
  /// Keeps the end of each text that does not fit a row of the `recipe`. The file must outlive it.
  FileProbes(const LabelledFile& file, const Tokenizer& tokenizer, const InputRecipe& recipe);

  Index cut_texts() const { return cut_texts_; }

  /// Runs the model once. `widths` has the d_in of each member to read. Gives each its input at the last token
  /// that it reads of every text.
  std::map<Index, Tensor> last_inputs(LoadedDictionaries& loaded, const std::map<Index, Index>& widths,
                                      const std::function<void(double share)>& on_progress) const;

  // Each of these adds a score for every task to `scores`.
  void add_words(const Tokenizer& tokenizer, std::vector<ProbeScore>& scores) const;
  void add_activations(const Tensor& inputs, const std::string& hook, std::vector<ProbeScore>& scores) const;
  /// One for each of `ks`, which rise, and for the last a control that is trained on shuffled labels.
  void add_features(const SparseCodes& codes, const std::string& member, const std::vector<Index>& ks, Index seed,
                    std::vector<ProbeScore>& scores) const;

 private:
  const LabelledFile* file_;
  Ragged<TokenId> texts_;
  Index cut_texts_ = 0;
};

}  // namespace mechgraph
