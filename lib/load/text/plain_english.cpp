#include "load/text/plain_english.hpp"

#include <array>

namespace mechgraph {

Ragged<TokenId> plain_english(const Tokenizer& tokenizer) {
  // Each is under 100 tokens, so that the usual context sizes all see the same rows.
  constexpr std::array paragraphs{
      "The town council met on Tuesday to discuss the new school, which will open next year. Most of the people in "
      "the room were in favor of the plan, but some said that it would cost too much. The mayor promised to publish "
      "a full report before the end of the month.",
      "When I was a child, we lived in a small house near the river. My father worked in the city, and he came home "
      "late every night. I still remember the first time that he took me with him. It was raining, and we had to "
      "wait an hour for the train.",
      "To use the program, first open the file that you want to change. If the file does not exist, an error message "
      "is shown. You can then select a part of the text and copy it to another window. For more information, see the "
      "next section.",
      "Water is one of the most common substances on Earth, and all known forms of life depend on it. About 97 "
      "percent of it is in the oceans. Scientists have found that even a small change in temperature can have a "
      "large effect on the plants and animals that live there.",
  };
  Ragged<TokenId> documents;
  for (const char* paragraph : paragraphs) documents.push_back(tokenizer.encode(paragraph));
  return documents;
}

}  // namespace mechgraph
