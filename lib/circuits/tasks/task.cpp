#include "circuits/tasks/task.hpp"

#include <fmt/ranges.h>

#include <array>
#include <map>
#include <set>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "base/ragged.hpp"
#include "base/strings.hpp"
#include "circuits/tasks/blimp.hpp"
#include "io/hash.hpp"

namespace mechgraph {
namespace {

const std::vector<std::string> built_in_names{"ioi",   "ioi-abba",  "ioi-baba",    "ioi-mib", "aga",
                                              "ana",   "dna",       "dna-i",       "dna-a",   "dna-ia",
                                              "blimp", "docstring", "greater-than"};

/// Of each ten prompts, two are for the test and one for validation.
Split split_of_tenth(Index tenth) {
  if (tenth < 2) return Split::test;
  return tenth == 2 ? Split::validation : Split::train;
}

ItemGenerator generator_named(const std::string& name, const Tokenizer& tokenizer) {
  if (name == "ioi") return ioi_generator(tokenizer, NameOrder::both);
  if (name == "ioi-abba") return ioi_generator(tokenizer, NameOrder::abba);
  if (name == "ioi-baba") return ioi_generator(tokenizer, NameOrder::baba);
  if (name == "ioi-mib") return ioi_generator(tokenizer, NameOrder::both, IoiCorruption::flip);
  if (name == "greater-than") return greater_than_generator(tokenizer);
  return name == "docstring" ? docstring_generator(tokenizer) : nullptr;
}

/// BLiMP has no corrupt prompts. Each gets the next prompt of its length that wants its bad answer; failing that, the
/// next of its length with another answer; failing that, its own tokens reversed.
void pair_with_others(std::vector<Prompt>& prompts, bool has_bos) {
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    Prompt& prompt = prompts[i];
    for (std::size_t step = 1; step < prompts.size(); ++step) {
      const Prompt& other = prompts[(i + step) % prompts.size()];
      if (other.tokens.size() != prompt.tokens.size() || other.good == prompt.good || other.tokens == prompt.tokens)
        continue;
      if (prompt.corrupt.empty() || other.good == prompt.bad) prompt.corrupt = other.tokens;
      if (other.good == prompt.bad) break;
    }
    if (!prompt.corrupt.empty()) continue;
    prompt.corrupt = prompt.tokens;
    std::reverse(prompt.corrupt.begin() + (has_bos ? 1 : 0), prompt.corrupt.end());
  }
}

/// The two answers change places in the prompt: at each mention, or only at the last.
Prompt twin_of(const Prompt& prompt, bool changes_last) {
  const TokenId good = prompt.good.front();
  const TokenId bad = prompt.bad.front();
  Prompt twin{prompt.tokens, prompt.corrupt, prompt.bad, prompt.good};
  for (Index i = std::ssize(twin.tokens) - 1; i >= 0; --i) {
    if (twin.tokens[i] != good && twin.tokens[i] != bad) continue;
    for (TokenId* token : {&twin.tokens[i], &twin.corrupt[i]}) {
      if (*token == good || *token == bad) *token = *token == good ? bad : good;
    }
    if (changes_last) break;
  }
  return twin;
}

/// The first of the answers, decoded, and the number of the others.
std::string decoded_answers(const std::vector<TokenId>& answers, const Tokenizer& tokenizer) {
  const std::string first = fmt::format("{:?}", tokenizer.decode(std::span(answers).first(1)));
  return answers.size() == 1 ? first : fmt::format("{} and {} more", first, answers.size() - 1);
}

}  // namespace

Options TaskSettings::options() {
  constexpr Index max_size = 100'000;
  Option task = text_option("task", name, fmt::format("a file, or one of {}", fmt::join(built_in_names, ", ")));
  task.place = Option::Place::file_or_name;
  return {
      task,
      integer_option("task.seed", seed, 0, std::numeric_limits<Index>::max(), "auto", "fixes the split; auto is 42"),
      flag_option("task.prepend-bos", prepend_bos,
                  "start each prompt with BOS; by default if the model expects it, and for ioi-mib and files of EAP-IG "
                  "and MIB"),
      flag_option("task.swap-answers", swap_answers, "want the bad answers, as a control"),
      flag_option("task.check", check,
                  "false goes on even if the model is no better than a constant answer or the empty circuit"),
      integer_option("task.train-size", train_size, 1, max_size, "auto",
                     "auto is all, or 5,000 if generated, and fewer for a search on the KL"),
      integer_option("task.validation-size", validation_size, 0, max_size, "auto", "auto is all, or 200 if generated"),
      integer_option("task.test-size", test_size, 1, max_size, "auto", "auto is all, or 1,000 if generated"),
      text_option("task.prompt-field", fields.prompt,
                  "a task file's field or column of prompts, if it has an unusual name"),
      text_option("task.corrupt-field", fields.corrupt, "that of the corrupt prompts"),
      text_option("task.good-field", fields.good,
                  "that of the good answers; token ids if the name ends in _id, _ids or _idx"),
      text_option("task.bad-field", fields.bad, "that of the bad answers, likewise")};
}

Task::Task(TaskSettings settings, const Tokenizer& tokenizer, TokenId bos, Index max_tokens)
    : settings_(std::move(settings)), seed_(settings_.seed.value_or(42)), tokenize_{&tokenizer, {}, max_tokens} {
  settings_.seed = seed_;

  settings_.swap_answers = settings_.swap_answers.value_or(false);
  const auto settle_bos = [&](bool file_wants_it) {
    settings_.prepend_bos = settings_.prepend_bos.value_or(file_wants_it || tokenizer.expects_bos());
    if (settings_.prepend_bos == true) tokenize_.bos = bos;
  };
  std::string& name = settings_.name;
  if (name.empty())
    bad_input("no task is given. Use --task with a file, or one of {}", fmt::join(built_in_names, ", "));

  if (std::ranges::count(built_in_names, canonical_name(name)) > 0) {
    identity_ = name = canonical_name(name);
    settle_bos(name == "ioi-mib");
    generator_ = generator_named(name, tokenizer);
    if (!generator_) add_items(blimp_items(name));
    return;
  }
  if (!std::filesystem::exists(name)) {
    bad_input("the task {} is neither a file nor one of {}", name, fmt::join(built_in_names, ", "));
  }
  is_file_ = tokenize_.moves_shared_start = true;
  const std::vector<TextItem> items = read_task_file(name, settings_.fields);
  settle_bos(std::ranges::any_of(items, &TextItem::is_of_eap_ig));
  add_items(items);
  name = std::filesystem::canonical(name).string();
  Hasher hasher;
  for (const Prompt& item : items_) {
    hasher.add(Json{std::vector(item.tokens.begin() + (tokenize_.bos ? 1 : 0), item.tokens.end()), item.good, item.bad}
                   .dump());
  }
  identity_ = hasher.finish();
}

bool Task::is_generated(const std::string& name) {
  return has_twins(name) || canonical_name(name) == "greater-than";
}

bool Task::has_twins(const std::string& name) {
  return std::set<std::string>{"ioi", "ioi-abba", "ioi-baba", "ioi-mib", "docstring"}.contains(canonical_name(name));
}

void Task::add_items(const std::vector<TextItem>& items) {
  for (const TextItem& item : items) {
    std::variant<Prompt, Unusable> tokenized = tokenize_(is_file_ ? with_spaces_mended(item) : item);
    if (const auto* reason = std::get_if<Unusable>(&tokenized)) {
      ++(*reason == Unusable::answers_begin_alike ? begin_alike_ : begin_blank_);
      continue;
    }
    const Prompt& prompt = items_.emplace_back(std::move(std::get<Prompt>(tokenized)));
    const bool has_ids =
        std::holds_alternative<Index>(item.good.front()) || std::holds_alternative<Index>(item.bad.front());
    has_ids_ = has_ids_ || has_ids;
    if (!answers_as_read_ && (has_ids || item.has_derived_answers)) {
      answers_as_read_ = fmt::format("{} against {}", decoded_answers(prompt.good, *tokenize_.tokenizer),
                                     decoded_answers(prompt.bad, *tokenize_.tokenizer));
    }
    if (is_file_ && item.corrupt.empty() && lacks_corrupt_.empty()) lacks_corrupt_ = item.where;
    if (!item.corrupt.empty() && prompt.corrupt.empty()) ++unequal_;
  }
  if (items.empty()) bad_input("the task {} has no usable item: it is empty", settings_.name);
  if (items_.empty()) {
    bad_input(
        "the task {} has no usable item: in {} a good and a bad answer begin with the same token, and in {} an answer "
        "begins with a token of white space alone",
        settings_.name, begin_alike_, begin_blank_);
  }
}

std::map<std::string, Index> Task::dropped(bool under_interchange) const {
  std::map<std::string, Index> counts{{"the answers begin alike", begin_alike_},
                                      {"an answer begins with white space alone", begin_blank_},
                                      {"the corrupt prompt has another length", under_interchange ? unequal_ : 0}};
  std::erase_if(counts, [](const auto& count) { return count.second == 0; });
  return counts;
}

void Task::note_dropped(bool under_interchange) const {
  for (const auto& [reason, count] : dropped(under_interchange))
    note(fmt::format("task: {} items are dropped, as {}", with_commas(count), reason));
}

std::string Task::prompt_hash(const Prompt& prompt) const {
  return sha256(fmt::to_string(fmt::join(std::span(prompt.tokens).subspan(tokenize_.bos ? 1 : 0), " "))).substr(0, 12);
}

std::string Task::fingerprint() const {
  return sha256(identity_ + Json(column(items_, &Prompt::corrupt)).dump());
}

void Task::require_corrupt(std::string_view work, std::string_view advice) const {
  if (has_corrupt()) return;
  if (lacks_corrupt_.empty())
    bad_input("in {}, no corrupt prompt has as many tokens as its prompt, which {} needs{}", settings_.name, work,
              advice);
  bad_input("{}: there is no corrupt prompt, which {} needs. Add one{}", lacks_corrupt_, work, advice);
}

std::uint64_t Task::key_of(const Prompt& prompt) const {
  std::uint64_t key = Random(seed_, "split").bits();
  for (const TokenId token : std::span(prompt.tokens).subspan(tokenize_.bos ? 1 : 0)) key = mix_bits(key + token);
  return key;
}

Split Task::split_of_built_in(const Prompt& prompt) const {
  // The split depends on the prompt alone, so that what one task trains on is in no other task's test.
  return split_of_tenth(static_cast<Index>(key_of(prompt) % 10));
}

std::vector<Prompt> Task::listed(Split split) const {
  // A file may be small, so its distinct prompts are dealt out in exact shares.
  std::map<std::uint64_t, Split> dealt;
  for (const Prompt& item : items_) dealt.try_emplace(key_of(item));
  Index place = 0;
  for (auto& [key, part] : dealt) part = split_of_tenth(10 * place++ / std::ssize(dealt));

  std::vector<Prompt> chosen;
  std::ranges::copy_if(items_, std::back_inserter(chosen), [&](const Prompt& item) {
    return split == Split::all || split == (is_file_ ? dealt.at(key_of(item)) : split_of_built_in(item));
  });
  if (split != Split::all) Random(seed_, "order").shuffle(chosen);
  if (!is_file_) pair_with_others(chosen, tokenize_.bos.has_value());
  return chosen;
}

std::vector<Prompt> Task::generated(Split split, Index count, const Examiner& examiner) const {
  std::vector<Prompt> kept;
  std::set<std::vector<TokenId>> seen;
  Index draws = 0;
  // Each round draws what is still missing. A model that fails nearly all gets fewer prompts, not an endless search.
  for (int round = 0; round < 30 && std::ssize(kept) < count; ++round) {
    std::vector<Prompt> candidates;
    while (std::ssize(kept) + std::ssize(candidates) < count && draws < 1000 * count) {
      Random random(seed_, "items", draws++);
      TextItem item = generator_(random);
      item.where = settings_.name;
      const std::variant<Prompt, Unusable> tokenized = tokenize_(item);
      const auto* prompt = std::get_if<Prompt>(&tokenized);
      if (prompt != nullptr && !prompt->corrupt.empty() && split_of_built_in(*prompt) == split &&
          seen.insert(prompt->tokens).second)
        candidates.push_back(*prompt);
    }
    const std::vector<bool> passed = is_filtered() ? examiner(candidates) : std::vector(candidates.size(), true);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (passed[i]) kept.push_back(candidates[i]);
    }
  }
  return kept;
}

std::vector<Prompt> Task::prompts(Split split, const Examiner& examiner, std::optional<Index> enough) const {
  std::vector<Prompt> chosen = unswapped(split, examiner, enough);
  if (settings_.swap_answers == true) {
    for (Prompt& prompt : chosen) std::swap(prompt.good, prompt.bad);
  }
  return chosen;
}

std::vector<Prompt> Task::sample(Index count, bool needs_corrupt) const {
  const Examiner keeps_all = [](Prompts all) { return std::vector(all.size(), true); };
  if (generator_) return generated(Split::train, count, keeps_all);
  // A file may be too small to spare a split.
  std::vector<Prompt> chosen = listed(is_file_ ? Split::all : Split::train);
  if (needs_corrupt) std::erase_if(chosen, [](const Prompt& prompt) { return prompt.corrupt.empty(); });
  Random(seed_, "sample").shuffle(chosen);
  chosen.resize(std::min(count, std::ssize(chosen)));
  return chosen;
}

std::vector<Prompt> Task::renamed(Prompts training, Index seed) const {
  const std::vector<TokenId> names = ioi_name_tokens(*tokenize_.tokenizer);
  std::vector<Prompt> all;
  for (const Prompt& original : training) {
    Random random(seed, "names", std::ssize(all));
    Prompt& prompt = all.emplace_back();
    // The loop ends, since the prompt's own names are among the draws.
    while (prompt.tokens.empty() || split_of_built_in(prompt) != Split::train) {
      const std::vector<Index> order = random.permutation(std::ssize(names));
      prompt = original;
      for (std::vector<TokenId>* tokens : {&prompt.tokens, &prompt.corrupt, &prompt.good, &prompt.bad}) {
        for (TokenId& token : *tokens) {
          const auto name = std::ranges::find(names, token);
          if (name != names.end()) token = names[order[name - names.begin()]];
        }
      }
    }
  }
  return all;
}

std::vector<Prompt> Task::with_twins(Prompts training) const {
  if (!has_twins(identity_)) return {};
  // Where both orders of IOI's names are allowed, only the last mention changes, and the twins share their beginning.
  const bool changes_last = identity_ == "ioi" || identity_ == "ioi-mib";
  std::vector<Prompt> all;
  for (const Prompt& prompt : training) {
    const Prompt twin = twin_of(prompt, changes_last);
    if (split_of_built_in(twin) == Split::train) all.insert(all.end(), {prompt, twin});
  }
  return all;
}

Index Task::size(Split split) const {
  if (!generator_) return std::ssize(unswapped(split, {}, {}));
  if (split == Split::train) return settings_.train_size.value_or(5000);
  return split == Split::validation ? settings_.validation_size.value_or(200) : settings_.test_size.value_or(1000);
}

std::vector<Prompt> Task::unswapped(Split split, const Examiner& examiner, std::optional<Index> enough) const {
  const std::array sizes{settings_.train_size, settings_.validation_size, settings_.test_size, std::optional<Index>()};
  if (!generator_) {
    std::vector<Prompt> chosen = listed(split);
    chosen.resize(
        std::min<Index>(std::ssize(chosen), sizes[static_cast<std::size_t>(split)].value_or(std::ssize(chosen))));
    return chosen;
  }
  std::vector<Prompt> chosen;
  for (std::size_t part = 0; part < static_cast<std::size_t>(Split::all); ++part) {
    if (split != Split::all && split != static_cast<Split>(part)) continue;
    const Index count = size(static_cast<Split>(part));
    std::ranges::move(generated(static_cast<Split>(part), std::min(count, enough.value_or(count)), examiner),
                      std::back_inserter(chosen));
  }
  return chosen;
}

}  // namespace mechgraph
