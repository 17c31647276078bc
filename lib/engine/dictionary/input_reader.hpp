#pragma once

#include <functional>

#include "engine/dictionary/pass_dictionaries.hpp"
#include "engine/dictionary/pass_model.hpp"
#include "engine/dictionary/sites.hpp"

namespace mechgraph {

/// Turns documents into the inputs of several dictionaries, each by its recipe, in one pass of the model. A member is a
/// place among the recipes.
class InputReader {
 public:
  /// `inputs` [tokens, d_in] has a row for each token of a batch that the member does not mask, and `places` says where
  /// those are among all tokens of the documents. `targets` is undefined unless the member is a transcoder.
  using Visit =
      std::function<void(Index member, const Tensor& inputs, const Tensor& targets, std::span<const Index> places)>;

  InputReader(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const PassPlan& plan);

  /// Each member sees its batches in order. The model runs only as far as these members need, and once for all that
  /// have the same context size and rule for BOS. A request to stop ends it between two turns.
  void read(const Ragged<TokenId>& documents, std::span<const Index> members, const Visit& visit);

  /// Gives `take` the codes of each text in order: for each of the members, a row for each token, which is empty where
  /// that is masked. `dictionaries` has one for each recipe.
  void encode(const Texts& texts, std::span<const Index> members, PassDictionaries& dictionaries,
              const TakeCodes& take);
  /// The codes of one text.
  std::vector<Encoded> encode(const Ragged<TokenId>& documents, std::span<const Index> members,
                              PassDictionaries dictionaries);

 private:
  /// What a reading of several texts calls.
  struct Calls {
    /// Gives the Visit of a batch, which lasts as long as its visits.
    std::function<Visit(const TokenBatch& batch)> visit_of;
    /// Loads what a member's visits need, for its turn. Null for nothing.
    std::function<std::shared_ptr<const void>(Index member)> bring;
    /// These two may be null.
    std::function<void()> before_turn, after_group;
    /// Gets each text when all members have seen it. May be null.
    std::function<void(Index text)> finish;
  };

  void read_texts(const Texts& texts, std::span<const Index> members, const Calls& calls);
  /// For members whose rows are the same.
  void read_group(std::span<const TokenBatch> batches, std::span<const Index> members, const Calls& calls);

  std::vector<Sites> sites_;
  PassModel model_;
  /// By member: the highest mean L0 of a batch so far.
  std::vector<std::optional<Index>> highest_l0_;
};

}  // namespace mechgraph
