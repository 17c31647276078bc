#include "fuzz/parsers.hpp"

namespace mechgraph {
namespace {

std::string damaged(std::string text, Random& random) {
  if (const std::optional<std::string> changed = mutated_json(text, random); changed && random.below(4) > 0) {
    return *changed;
  }
  const Index at = random.below(std::ssize(text));
  return text.replace(at, random.below(3), random.below(3), static_cast<char>(random.below(256)));
}

TEST(Parsers, AcceptTheirSamplesAndBlameTheInputWhenThoseAreDamaged) {
  for (const Parser& parser : parsers()) {
    const ParserUnderTest reader(parser);
    Random random(0, parser.name);
    for (const std::string& sample : parser.samples) {
      EXPECT_NO_THROW(reader.read(sample)) << parser.name << ": " << sample;
      for (int trial = 0; trial < 300; ++trial) {
        try {
          reader.read(damaged(sample, random));
        } catch (const std::exception& error) {
          ASSERT_NE(dynamic_cast<const InputError*>(&error), nullptr) << parser.name << ": " << error.what();
        }
      }
    }
  }
}

/// The parser's first sample, with one value replaced. Returns the error.
std::string refusal_of(std::string_view name, const std::string& pointer, const Json& value) {
  const Parser& parser = find_parser(name);
  Json sample = Json::parse(*std::ranges::find_if(parser.samples, [](const auto& text) { return Json::accept(text); }));
  sample[Json::json_pointer(pointer)] = value;
  return refusal([&] { ParserUnderTest(parser).read(sample.dump()); });
}

TEST(Parsers, CutNoNumberDownToItsType) {
  for (const double number : {1e300, 0.5}) {
    EXPECT_THAT(refusal_of("tokenizer", "/model/vocab/a", number), HasSubstr("must be whole"));
    EXPECT_THAT(refusal_of("circuit", "/mechgraph/version", number), HasSubstr("must be whole"));
    EXPECT_THAT(refusal_of("sparsify", "/num_latents", number), HasSubstr("must be whole"));
    EXPECT_THAT(refusal_of("manifest", "/token_counts/0", number), HasSubstr("must be whole"));
  }
  EXPECT_THAT(refusal_of("circuit", "/edges/input->m0/score", 1e300), HasSubstr("not that large"));
}

TEST(Parsers, AManifestIsCheckedWithoutOverflowAndNamesOnlyItsOwnParts) {
  EXPECT_THAT(refusal_of("manifest", "/token_counts", std::vector(4, Index{1} << 62)), HasSubstr("do not add up"));
  EXPECT_THAT(refusal_of("manifest", "/parts/0/file", "../a.h5"), HasSubstr("outside the folder"));
}

}  // namespace
}  // namespace mechgraph
