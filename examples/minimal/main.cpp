#include <iostream>
#include <jumar/jumar.hpp>

int main(int argc, char** argv) {
  const jumar::Model model(argc > 1 ? argv[1] : "resnet50.om");
  const std::vector<float> pixels(3 * 224 * 224, 0.5F);
  const std::vector<float> scores = model.run({pixels})[0].values<float>();
  std::cout << "class " << std::max_element(scores.begin(), scores.end()) - scores.begin() << "\n";
}
