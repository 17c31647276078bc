#include "load/corpus/hub_data_set.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <ranges>
#include <regex>

#include "base/strings.hpp"
#include "load/corpus/corpus_files.hpp"
#include "load/corpus/data_set_card.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {
namespace {

using Names = std::vector<std::string>;

/// A pattern that matches a folder matches all below it.
bool matches(std::span<const std::string_view> pattern, std::span<const std::string_view> path) {
  if (pattern.empty()) return true;
  if (pattern.front().empty() || pattern.front() == ".") return matches(pattern.subspan(1), path);
  if (path.empty()) return false;
  if (pattern.front() == "**") return matches(pattern.subspan(1), path) || matches(pattern, path.subspan(1));
  return ::fnmatch(std::string(pattern.front()).c_str(), std::string(path.front()).c_str(), 0) == 0 &&
         matches(pattern.subspan(1), path.subspan(1));
}

Names matching(Names files, const std::string& pattern) {
  std::erase_if(files, [&](const std::string& file) { return !matches(split(pattern, '/'), split(file, '/')); });
  return files;
}

std::string some_of(const Names& names) {
  return fmt::format("{}{}", fmt::join(names | std::views::take(20), ", "), names.size() > 20 ? ", ..." : "");
}

/// The data files as `datasets` guesses them from their names: those of the commonest format, and of the training split
/// if any is.
Names guessed_files(Names files, std::size_t folder_length) {
  std::erase_if(files, [](const std::string& file) { return !is_data_file(file) && format_extension(file) != ".txt"; });
  static const std::regex training("(^|[-._ 0-9/])train(ing)?[-._ 0-9/]");
  const auto is_training = [&](const std::string& file) {
    return std::regex_search(file.substr(folder_length), training);
  };
  if (std::ranges::any_of(files, is_training)) std::erase_if(files, std::not_fn(is_training));
  std::map<std::string, Index> counts;
  for (const std::string& file : files) ++counts[format_extension(file)];
  const auto commonest = std::ranges::max_element(
      counts, {}, [](const auto& count) { return std::pair(count.second, count.first == ".parquet"); });
  std::erase_if(files, [&](const std::string& file) { return format_extension(file) != commonest->first; });
  return files;
}

Names files_of_subset(const Names& all, const Subset& subset, const std::string& address) {
  if (subset.splits.empty()) return guessed_files(matching(all, subset.folder), 0);
  const auto split = subset.splits.size() == 1 ? subset.splits.begin() : subset.splits.find("train");
  if (split == subset.splits.end()) {
    bad_input("{} has no split named train. Choose the files of one by their pattern: {}", address, subset.splits);
  }
  Names files;
  for (const std::string& pattern : split->second)
    std::ranges::move(matching(all, subset.folder + "/" + pattern), std::back_inserter(files));
  return files;
}

const Subset& default_subset(const std::vector<Subset>& subsets, const std::string& address) {
  auto found = std::ranges::find(subsets, true, &Subset::is_default);
  if (found == subsets.end())
    found = subsets.size() == 1 ? subsets.begin() : std::ranges::find(subsets, "default", &Subset::name);
  if (found != subsets.end()) return *found;
  bad_input("{} has several subsets: {}. Choose one, as in {}/{}", address, some_of(column(subsets, &Subset::name)),
            address, subsets.front().name);
}

}  // namespace

HubDataSet::Address::Address(const std::string& text) : whole(text) {
  // The hub's own branches have slashes in their names.
  static const std::regex form(
      R"(hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/convert/\w+|refs/pr/\d+|[^/]+))?(?:/(.*?)/*)?)");
  std::smatch parts;
  if (text.size() > 4096 || !std::regex_match(text, parts, form)) {
    bad_input("{} is no address of a data set. Write hf://datasets/OWNER/NAME, and then perhaps @REVISION and /PATH",
              text);
  }
  name = parts[1];
  revision = parts[2] == "~parquet" ? "refs/convert/parquet" : replace_all(parts.str(2), "%2F", "/");
  path = parts[3];
}

HubDataSet::HubDataSet(const std::string& address, const HubSettings& hub)
    : address_(address),
      repository_(address_.name, address_.revision, hub, Repository::Kind::data_set),
      files_(choose_files()) {
  if (!files_.empty()) return;
  bad_input(
      "{} names no file of data. The repository has {}. If its data is in archives or comes from a script, try "
      "hf://datasets/{}@~parquet",
      address, some_of(repository_.list()), address_.name);
}

Names HubDataSet::choose_files() {
  const std::string& path = address_.path;
  Names all = repository_.list();
  if (std::ranges::binary_search(all, path)) return {path};
  const bool has_card = std::ranges::binary_search(all, "README.md");
  std::erase_if(all, [](const std::string& file) {
    return file.starts_with('.') || file.find("/.") != std::string::npos || is_card(file) || is_data_set_metadata(file);
  });
  if (path.find_first_of("*?[") != std::string::npos) return matching(all, path);
  const std::vector<Subset> subsets = has_card ? read_subsets(repository_.file("README.md")) : std::vector<Subset>();
  if (path.empty() && !subsets.empty())
    return files_of_subset(all, default_subset(subsets, address_.whole), address_.whole);
  const auto named = std::ranges::find(subsets, path, &Subset::name);
  return named != subsets.end() ? files_of_subset(all, *named, address_.whole)
                                : guessed_files(matching(all, path), path.size());
}

std::string HubDataSet::address_of(const std::string& path) const {
  return fmt::format("hf://datasets/{}@{}{}{}", address_.name, repository_.commit(), path.empty() ? "" : "/", path);
}

}  // namespace mechgraph
