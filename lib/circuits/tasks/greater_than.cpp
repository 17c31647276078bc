#include "base/error.hpp"
#include "circuits/tasks/generated.hpp"

namespace mechgraph {
namespace {

// The task and its template are those of Hanna et al. 2023, "How does GPT-2 compute greater-than?". The nouns are ours.
constexpr std::string_view lasting_nouns =
    "war siege reign dynasty drought famine plague voyage expedition alliance truce rebellion occupation feud trial "
    "marriage exile campaign conflict crisis dispute blockade construction friendship partnership rivalry strike "
    "revolution inquiry migration journey pilgrimage crusade treaty monopoly regime empire republic colony mission "
    "tradition recession boom epidemic uprising struggle negotiation correspondence apprenticeship imprisonment "
    "career ban festival experiment survey restoration persecution decline expansion peace";

}  // namespace

void answer_with_later_years(TextItem& item, Index year) {
  for (Index other = 0; other < 100; ++other)
    (other > year ? item.good : item.bad).emplace_back(fmt::format("{:02}", other));
}

ItemGenerator greater_than_generator(const Tokenizer& tokenizer) {
  // A year must be its century and one more token, which many round years are not.
  const auto is_usable = [&](Index year) {
    std::vector<TokenId> parts = tokenizer.encode_continuation(fmt::format(" {}", year / 100));
    std::ranges::copy(tokenizer.encode_continuation(fmt::format("{:02}", year % 100)), std::back_inserter(parts));
    return parts.size() == 2 && parts == tokenizer.encode_continuation(fmt::format(" {}", year));
  };
  std::vector<Index> years;
  for (Index year = 1100; year < 1800; ++year) {
    if (year % 100 >= 2 && year % 100 <= 98 && is_usable(year) && is_usable(year / 100 * 100 + 1))
      years.push_back(year);
  }
  if (years.empty())
    bad_input(
        R"(greater-than needs a tokenizer that writes a year such as 1732 as " 17" and "32". This model's does not)");
  return [years, usable = one_token_words(lasting_nouns, tokenizer, 5)](Random& random) {
    const std::string& noun = usable[random.below(std::ssize(usable))];
    const Index year = years[random.below(std::ssize(years))];
    const auto from = [&](Index start) {
      return fmt::format("The {0} lasted from the year {1}{2:02} to the year {1}", noun, year / 100, start);
    };
    TextItem item{from(year % 100), from(1)};
    answer_with_later_years(item, year % 100);
    return item;
  };
}

}  // namespace mechgraph
