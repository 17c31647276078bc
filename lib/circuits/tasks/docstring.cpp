#include <fmt/ranges.h>

#include "circuits/tasks/generated.hpp"

namespace mechgraph {
namespace {

// The task is that of Heimersheim and Janiak 2023, in the form of the circuit paper's Figure 7. The words are ours.
constexpr std::string_view identifiers =
    "data name value key path size count index text label model state result config node item source target mode port "
    "host user token query field file line page image color width height length depth offset limit level order group "
    "table column row stream buffer format message event action method module object parent child server "
    "client session request response status version title body header content context filter pattern prefix suffix "
    "start end step rate scale shape weight score";
constexpr std::string_view nouns =
    "apple river window garden market engine letter bridge forest pocket village machine teacher weather island "
    "kitchen "
    "mountain picture station journey blanket company doctor evening factory holiday library morning network ocean "
    "package question railway season theory valley winter animal basket castle desert effort family guitar harbor "
    "insect jacket ladder mirror needle orange pencil rabbit silver ticket uncle voice wheel youth advice battle "
    "circle danger energy finger growth history income judge knife lesson memory nature opinion partner reason school "
    "travel union victim wealth account balance chapter device expert flower ground honey industry leader metal novel "
    "paper region signal temple video water";

}  // namespace

ItemGenerator docstring_generator(const Tokenizer& tokenizer) {
  return [names = one_token_words(identifiers, tokenizer, 6),
          words = one_token_words(nouns, tokenizer, 10)](Random& random) {
    const std::vector<std::string> drawn = draw_distinct(names, 6, random);
    const std::vector<std::string> filler = draw_distinct(words, 10, random);
    const auto code = [&](const std::string& first, const std::string& second, const std::string& documented) {
      return fmt::format("def {}(self, {}, {}):\n    \"\"\"{}\n    :param {}: {}\n    :param", drawn[0], first, second,
                         fmt::join(std::span(filler).first(7), " "), documented,
                         fmt::join(std::span(filler).last(3), " "));
    };
    return TextItem{.prompt = code(drawn[1], drawn[2], drawn[1]),
                    .corrupt = code(drawn[3], drawn[4], drawn[5]),
                    .good = {" " + drawn[2]},
                    .bad = {" " + drawn[1]}};
  };
}

}  // namespace mechgraph
