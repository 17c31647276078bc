#include <array>

#include "base/strings.hpp"
#include "circuits/tasks/generated.hpp"

namespace mechgraph {
namespace {

// The task is that of Wang et al. 2022, "Interpretability in the Wild". Templates and words are those that the circuit
// paper lists in its Tables 12 and 13. Each template is in the order BABA, and is answered by [A].
constexpr std::array templates{
    "Then, [B] and [A] went to the [PLACE]. [B] gave a [OBJECT] to",
    "Then, [B] and [A] had a lot of fun at the [PLACE]. [B] gave a [OBJECT] to",
    "Then, [B] and [A] were working at the [PLACE]. [B] decided to give a [OBJECT] to",
    "Then, [B] and [A] were thinking about going to the [PLACE]. [B] wanted to give a [OBJECT] to",
    "Then, [B] and [A] had a long argument, and afterwards [B] said to",
    "After [B] and [A] went to the [PLACE], [B] gave a [OBJECT] to",
    "When [B] and [A] got a [OBJECT] at the [PLACE], [B] decided to give it to",
    "When [B] and [A] got a [OBJECT] at the [PLACE], [B] decided to give the [OBJECT] to",
    "While [B] and [A] were working at the [PLACE], [B] gave a [OBJECT] to",
    "While [B] and [A] were commuting to the [PLACE], [B] gave a [OBJECT] to",
    "After the lunch, [B] and [A] went to the [PLACE]. [B] gave a [OBJECT] to",
    "Afterwards, [B] and [A] went to the [PLACE]. [B] gave a [OBJECT] to",
    "Then, [B] and [A] had a long argument. Afterwards [B] said to",
    "The [PLACE] [B] and [A] went to had a [OBJECT]. [B] gave it to",
    "Friends [B] and [A] found a [OBJECT] at the [PLACE]. [B] gave it to",
};
constexpr std::string_view first_names =
    "Michael Christopher Jessica Matthew Ashley Jennifer Joshua Daniel David James Robert John Joseph Andrew Ryan "
    "Brandon Justin Sarah William Jonathan Stephanie Brian Nicole Nicholas Heather Eric Elizabeth Adam Megan "
    "Melissa Kevin Steven Timothy Christina Kyle Rachel Laura Lauren Amber Brittany Richard Kimberly Jeffrey Amy "
    "Crystal Michelle Tiffany Jeremy Mark Emily Aaron Charles Rebecca Jacob Stephen Patrick Kelly Samantha Nathan "
    "Sara Dustin Paul Angela Tyler Scott Andrea Gregory Erica Mary Travis Lisa Kenneth Bryan Lindsey Jose Alexander "
    "Jesse Katie Lindsay Shannon Vanessa Courtney Alicia Cody Allison Bradley Samuel";
constexpr std::array places{"store", "garden", "restaurant", "school", "hospital", "office", "house", "station"};
constexpr std::array objects{"ring", "kiss", "bone", "basketball", "computer", "necklace", "drink", "snack"};

/// The three places of a name, in the order of the text.
std::string with_names(std::string text, const std::array<std::string, 3>& mentions) {
  for (const std::string& name : mentions) text.replace(text.find('['), std::string_view("[A]").size(), name);
  return text;
}

}  // namespace

std::vector<TokenId> ioi_name_tokens(const Tokenizer& tokenizer) {
  std::vector<TokenId> tokens;
  for (const std::string& name : one_token_words(first_names, tokenizer, 5))
    tokens.push_back(tokenizer.encode_continuation(" " + name).front());
  return tokens;
}

ItemGenerator ioi_generator(const Tokenizer& tokenizer, NameOrder order, IoiCorruption corruption) {
  return [order, corruption, usable = one_token_words(first_names, tokenizer, 5)](Random& random) {
    const auto pick = [&](const auto& choices) { return choices[random.below(std::ssize(choices))]; };
    std::string text = pick(templates);
    text = replace_all(text, "[PLACE]", pick(places));
    text = replace_all(text, "[OBJECT]", pick(objects));
    const std::vector<std::string> drawn = draw_distinct(usable, 5, random);
    const std::string& object = drawn[0];
    const std::string& subject = drawn[1];
    const bool abba = order == NameOrder::both ? random.below(2) == 0 : order == NameOrder::abba;
    const std::string& first = abba ? object : subject;
    const std::string& second = abba ? subject : object;
    return TextItem{.prompt = with_names(text, {first, second, subject}),
                    .corrupt = corruption == IoiCorruption::flip ? with_names(text, {first, second, object})
                                                                 : with_names(text, {drawn[2], drawn[3], drawn[4]}),
                    .good = {" " + object},
                    .bad = {" " + subject}};
  };
}

}  // namespace mechgraph
