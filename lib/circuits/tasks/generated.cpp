#include "circuits/tasks/generated.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

std::vector<std::string> one_token_words(std::string_view words, const Tokenizer& tokenizer, Index needed) {
  std::vector<std::string> usable;
  for (const std::string_view word : split(words, ' ')) {
    if (tokenizer.encode_continuation(fmt::format(" {}", word)).size() == 1) usable.emplace_back(word);
  }
  if (std::ssize(usable) < needed) {
    bad_input("this task needs {} of its words to be one token each, and this model's tokenizer has {}", needed,
              usable.size());
  }
  return usable;
}

std::vector<std::string> draw_distinct(const std::vector<std::string>& words, Index count, Random& random) {
  std::vector<std::string> drawn = words;
  random.shuffle(drawn);
  drawn.resize(count);
  return drawn;
}

}  // namespace mechgraph
