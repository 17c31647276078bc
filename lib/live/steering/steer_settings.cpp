#include "live/steering/steer_settings.hpp"

namespace mechgraph {
namespace {

constexpr double most_strength = 1000;
constexpr std::size_t most_strengths = 32;

Option strengths_option(std::vector<double>& strengths) {
  const auto add = [&strengths](const std::string& text) {
    double strength = 0;
    number_option("", strength, -most_strength, most_strength, "").set(text);
    if (std::ranges::count(strengths, strength) == 0) strengths.push_back(strength);
  };
  const auto values = [&strengths] {
    std::vector<std::string> texts(strengths.size());
    std::ranges::transform(strengths, texts.begin(), [](double strength) { return fmt::to_string(strength); });
    return texts;
  };
  return with_commas_between({"strength",
                              "add this many times the feature's highest activation; several as 1,2,4. By default "
                              "some are tried",
                              add, values});
}

}  // namespace

Options SteerSettings::options() {
  return {
      with_commas_between(
          texts_option("feature", features, "the feature to steer, or several; in a set, MEMBER:NUMBER")),
      with_commas_between(texts_option("family", families, "or all features of a family")),
      strengths_option(strengths),
      number_option("set", set, -most_strength, most_strength, "none",
                    "in place of adding, set each feature to this many times its highest activation; 0 turns it off"),
      integer_option("tokens", tokens, 1, 1 << 16, "the most new tokens of a continuation"),
      integer_option("samples", samples, 1, 1024, "auto", "continuations of each kind; auto is 4, or 1 if greedy"),
      number_option("temperature", temperature, 0, 100, "of the sampling; 0 takes the likeliest token"),
      seed_option(seed),
      flag_option("chat", as_chat, "write each prompt as the user's turn of a chat"),
      flag_option("controls", has_controls, "false gives the steered text alone, with no controls and no figures")};
}

void SteerSettings::check() const {
  if (features.empty() && families.empty()) bad_input("steering needs --feature or --family");
  if (set && !strengths.empty()) bad_input("give --strength or --set, not both");
  if (strengths.size() > most_strengths) bad_input("there are more than {} strengths", most_strengths);
  if (tries_strengths() && !has_controls)
    bad_input("a strength is chosen by the controls. With --controls false, give --strength or --set");
}

std::vector<double> SteerSettings::amounts() const {
  if (set) return {*set};
  return tries_strengths() ? std::vector{0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0} : strengths;
}

Index SteerSettings::continuations_of_a_prompt() const {
  return sample_count() * (has_controls ? 1 + 2 * std::ssize(amounts()) : std::ssize(amounts()));
}

}  // namespace mechgraph
