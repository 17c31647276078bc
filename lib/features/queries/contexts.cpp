#include "features/queries/contexts.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// The text before, at and after the centre. A character that tokens share goes to the centre, and one that the window
/// cuts is left out.
std::array<std::string, 3> parts_of(const Context& context, const Vocabulary& vocabulary) {
  const Ragged<char> spelled = vocabulary.spell(context.tokens);
  const std::string_view text(spelled.values.data(), spelled.values.size());
  const auto continues = [&](Index at) { return at < std::ssize(text) && !starts_character(text[at]); };
  Range center = spelled.range(context.center);
  while (center.begin > 0 && continues(center.begin)) --center.begin;
  while (continues(center.end)) ++center.end;
  Index first = 0;
  while (first < center.begin && continues(first)) ++first;
  Index last = std::ssize(text);
  while (last > center.end && !starts_character(text[last - 1])) --last;
  const Index end = last > center.end && !is_utf8(text.substr(last - 1)) ? last - 1 : std::ssize(text);
  const auto part = [&](Index from, Index to) { return escape_invalid_bytes(text.substr(from, to - from)); };
  return {part(first, center.begin), part(center.begin, center.end), part(center.end, end)};
}

std::string escaped(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return replace_all(std::string_view(quoted).substr(1, quoted.size() - 2), "\\\"", "\"");
}

std::string last_characters(std::string_view text, Index count) {
  if (count_characters(text) <= count) return std::string(text);
  std::size_t first = text.size();
  for (Index taken = 1; taken < count; taken += starts_character(text[first]) ? 1 : 0) --first;
  return "…" + std::string(text.substr(first));
}

}  // namespace

std::optional<ContextDescriber> ContextDescriber::open(const RunReader& run) try {
  return ContextDescriber(run);
} catch (const InputError& error) {
  warn(fmt::format("no contexts can be shown: {}", error.what()));
  return std::nullopt;
}

DescribedContext ContextDescriber::describe(FeatureId feature, const Event& event) {
  const Context context = reader_.context(event.position, radius_, feature);
  if (std::max(context.values[context.center], 0.0F) != std::max(event.value, 0.0F))
    bad_input("{} no longer holds the activations of these graphs", reader_.folder().string());
  const auto [before, at, after] = parts_of(context, *vocabulary_);
  DescribedContext described{event.position, event.value,    before,         at,
                             after,          context.tokens, context.values, context.center};
  std::optional<SourceFile>& sources = *sources_;
  if (!sources) return described;
  const LabelTable& table = sources->table();
  const SourceFile::Entry source = sources->at(event.position);
  described.document = source.number;
  for (const std::int32_t id : source.labels) {
    if (id < 0) continue;
    const std::string& field = table.fields[table.labels[id].field];
    (field == "file" ? described.file.emplace() : described.labels[field]) = table.labels[id].value;
  }
  return described;
}

std::vector<DescribedContext> ContextDescriber::strongest(const FeatureGraph& graph, Index count) {
  std::vector<Event> events = graph.events;
  std::ranges::stable_sort(events, std::greater(), &Event::value);
  std::set<std::vector<TokenId>> seen;
  std::vector<DescribedContext> contexts;
  for (auto event = events.begin(); event != events.end() && std::ssize(contexts) < count; ++event) {
    DescribedContext context = describe(graph.id, *event);
    if (seen.insert(context.tokens).second) contexts.push_back(std::move(context));
  }
  return contexts;
}

std::string format_context(const DescribedContext& context, Index side) {
  return fmt::format("{}⟦{}⟧{}", escaped(last_characters(context.before, side)), escaped(context.at),
                     escaped(shortened(context.after, side)));
}

std::string source_of(const DescribedContext& context) {
  const auto values = std::views::values(context.labels);
  std::vector<std::string> source(values.begin(), values.end());
  const std::string file = context.file.value_or("");
  if (const Index document = context.document.value_or(-1); document >= 0)
    source.push_back(fmt::format("{}{}#{}", file, file.empty() ? "" : " ", document));
  return fmt::to_string(fmt::join(source, ", "));
}

std::string format_contexts(const std::vector<DescribedContext>& contexts) {
  std::string lines;
  for (const DescribedContext& context : contexts) {
    const std::string source = source_of(context);
    const Index feature = context.feature.value_or(-1);
    lines += fmt::format("  {}{:7.3f}  {}{}\n", feature < 0 ? "" : fmt::format("{:>7}  ", feature), context.activation,
                         format_context(context), source.empty() ? "" : printable(fmt::format("  [{}]", source)));
  }
  return lines;
}

}  // namespace mechgraph
