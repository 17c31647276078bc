#pragma once

#include "engine/dictionary/input_reader.hpp"
#include "features/inputs/model_text.hpp"
#include "features/pipeline/health_check.hpp"

namespace mechgraph {

/// The device, with the budget that these dictionaries and their model leave for batches. Refuses what cannot fit.
Device left_by_dictionaries(const std::vector<DictionaryUse>& uses, const Device& device);

/// Dictionaries of one model, loaded for use. None gives codes, or is handed out, before its health check. A member is
/// a place among them. Not collective: each rank loads and checks its own copy.
class LoadedDictionaries {
 public:
  /// The device's budget is what is left for batches. `text` is the job's corpus, if it has one, and must outlive this.
  LoadedDictionaries(std::vector<DictionaryUse> uses, Device device, const ModelText* text = nullptr);

  /// Makes the member's health check, unless that is done. None for the rule `passed`.
  std::optional<Health> check(Index member);

  /// For each of the members, a row of codes for each token of the documents.
  std::vector<Encoded> encode(const Ragged<TokenId>& documents, const std::vector<Index>& members);
  /// For a caller that runs the model itself.
  std::vector<Dictionary> release() &&;

 private:
  /// Loads the model up to the deepest hook, the first time.
  InputReader& reader();
  std::vector<Encoded> encode_all(const Ragged<TokenId>& documents);

  std::vector<DictionaryUse> uses_;
  Device device_;
  const ModelText* text_;
  Ragged<TokenId> english_;
  std::vector<Dictionary> dictionaries_;
  std::unique_ptr<InputReader> reader_;
  /// Of the members whose check is still to be made.
  std::map<Index, HealthCheck> checks_;
  std::vector<std::optional<Health>> health_;
  /// One pass of the model serves the checks of all members.
  std::vector<Encoded> on_english_, on_corpus_;
};

}  // namespace mechgraph
