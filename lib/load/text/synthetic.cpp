#include "load/text/synthetic.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/options.hpp"
#include "io/hash.hpp"

namespace mechgraph {
namespace {

struct Recipe {
  std::string name;
  std::string_view templates;
  std::vector<std::string> registers;
  /// Its length, in one of the two units.
  Index default_tokens = 0;
  Index default_documents = 0;
};

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all{
      {"mixed",
#include "mixed_templates.inc"
       ,
       {"python", "javascript", "bash", "math", "urls", "json", "social", "prose", "email", "spanish", "french",
        "german", "japanese"},
       78'749},  // the length of the paper's corpus
      {"python",
#include "python_templates.inc"
       ,
       {"snippet"},
       0,
       600},
  };
  return all;
}

const Recipe& recipe_named(const std::string& name) {
  return recipes()[find_choice(name, SyntheticText::names())];
}

}  // namespace

std::vector<std::string> SyntheticText::names() {
  std::vector<std::string> all;
  for (const Recipe& recipe : recipes()) all.push_back(recipe.name);
  return all;
}

SyntheticText::SyntheticText(const std::string& name, Index seed)
    : grammar_(recipe_named(name).templates),
      registers_(recipe_named(name).registers),
      seed_(seed),
      default_tokens_(recipe_named(name).default_tokens),
      default_documents_(recipe_named(name).default_documents),
      fingerprint_(sha256(fmt::format("seed {}\n{}", seed, recipe_named(name).templates))) {}

Index SyntheticText::default_tokens(const Tokenizer& tokenizer) const {
  Index tokens = default_tokens_;
  for (Index number = 0; number < default_documents_; ++number) {
    tokens += std::ssize(tokenizer.encode(document(number).text));
  }
  return tokens;
}

SyntheticText::CorpusDocument SyntheticText::document(Index number) const {
  Random random(seed_, "synthetic document", number);
  const std::string& chosen = registers_[random.below(std::ssize(registers_))];
  return {chosen, grammar_.expand(chosen, random)};
}

}  // namespace mechgraph
