#pragma once

#include "engine/dictionary/input_reader.hpp"
#include "features/inputs/model_text.hpp"
#include "features/pipeline/health_check.hpp"

namespace mechgraph {

/// Dictionaries of one model, loaded for use. None gives codes, or is handed out, before its health check. A member is
/// a place among them. Not collective: each rank loads and checks its own copy.
class LoadedDictionaries {
 public:
  /// `text` is the job's corpus, if it has one, and must outlive this. If the plan has turns, each dictionary is read
  /// whenever its turn comes.
  LoadedDictionaries(std::vector<DictionaryUse> uses, PassPlan plan, const ModelText* text = nullptr);

  /// Makes the member's health check, unless that is done. None for the rule `passed`.
  std::optional<Health> check(Index member);

  /// An EncodeFunction.
  void encode(const Texts& texts, const std::vector<Index>& members, const TakeCodes& take);
  /// As `InputReader::read`.
  void read(const Ragged<TokenId>& documents, const std::vector<Index>& members, const InputReader::Visit& visit);
  /// One member, after its check.
  std::shared_ptr<const Dictionary> at(Index member) {
    check(member);
    return dictionaries_.at(member);
  }
  /// For a caller that runs the model itself.
  PassDictionaries release() &&;

 private:
  /// Loads the model up to the deepest hook, the first time.
  InputReader& reader();
  std::vector<Encoded> encode_all(const Ragged<TokenId>& documents);

  std::vector<DictionaryUse> uses_;
  PassPlan plan_;
  const ModelText* text_;
  Ragged<TokenId> english_;
  PassDictionaries dictionaries_;
  std::unique_ptr<InputReader> reader_;
  /// By member, the checks that are still to be made.
  std::map<Index, HealthCheck> checks_;
  std::vector<std::optional<Health>> health_;
  /// One pass of the model serves the checks of all members.
  std::vector<Encoded> on_english_, on_corpus_;
};

}  // namespace mechgraph
