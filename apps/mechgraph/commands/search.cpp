#include <array>

#include "commands/commands.hpp"
#include "features/pipeline/logits.hpp"
#include "features/pipeline/moved_set.hpp"
#include "features/queries/meaning_search.hpp"
#include "features/queries/rankings.hpp"
#include "features/queries/span_search.hpp"
#include "load/text/token_names.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class SearchCommand : public LocalCommand {
 public:
  Options options() override {
    return join(
        {{text_option("about", words_, "features that have these words in their name, description or motif"),
          text_option("text", phrase_, "features that fire on this phrase"),
          text_option("regex", pattern_,
                      "features that fire within the matches of this pattern, or of its group named span"),
          texts_option(
              "label", labels_,
              "features of the documents with this label, such as source=de; it narrows --text and --regex too"),
          text_option("promotes", token_, "features that raise this token's logit"),
          flag_option("duplicates", duplicates_, "the pairs of features that are most alike"),
          enum_option("rank-by", closeness_, {"mean", "role", "correlation", "decoder"},
                      "for --duplicates: role, correlation, decoder, or their mean"),
          integer_option("top", top_, 1, max_features, "rows to show")},
         moved_.options()});
  }

  Result run_alone(const std::vector<std::string>& operands) override {
    const bool is_by_label = !labels_.empty() && phrase_.empty() && pattern_.empty();
    if (std::ranges::count(
            std::array{!words_.empty(), !phrase_.empty(), !pattern_.empty(), is_by_label, !token_.empty(), duplicates_},
            true) != 1)
      bad_input("mechgraph search needs one question: --about, --text, --regex, --label, --promotes or --duplicates");
    const MovedSet moved(moved_);
    Result result;
    for (const std::string& name : run_names(operands[0])) {
      const RunReader run(member_folder(operands[0], name));
      Catalog catalog(run);
      add_member(result, name, answer(catalog, moved));
    }
    result.json["format"] = "mechgraph.search";
    return result;
  }

 private:
  Result answer(Catalog& catalog, const MovedSet& moved) const {
    const auto as_result = [](const auto& found) { return Result{.json = found, .document = document_of(found)}; };
    if (!words_.empty()) return as_result(search_meanings(catalog, words_, top_));
    if (duplicates_) return as_result(search_duplicates(catalog, closeness_, top_));
    if (!token_.empty()) return as_result(promoters(catalog, moved));
    SpanQuery query{.labels = labels_};
    if (!phrase_.empty()) query.finder = SpanFinder::of_phrase(phrase_);
    if (!pattern_.empty()) query.finder = SpanFinder::of_pattern(pattern_);
    return as_result(search_spans(catalog, query, top_));
  }

  PromoterSearch promoters(Catalog& catalog, const MovedSet& moved) const {
    const RunReader& run = catalog.run();
    const TokenId token =
        TokenNames(run.graphs.vocabulary(), run.vocabulary.is_known() ? run.vocabulary.size() : max_vocabulary)
            .require(token_, "promotes");
    return search_promoters(catalog, token, effects_on_token(run, moved.of(run), token), top_);
  }

  std::string words_, phrase_, pattern_, token_;
  std::vector<std::string> labels_;
  bool duplicates_ = false;
  Closeness closeness_ = Closeness::mean;
  Index top_ = 10;
  MovedWeights moved_;
};

}  // namespace

CommandInfo search_info() {
  return {"search", "RUN", "find features by a word, a pattern or a label",
          "mechgraph search runs/first --label source=de", make_command<SearchCommand>};
}

}  // namespace mechgraph
