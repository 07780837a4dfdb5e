namespace Checks;

public class Allocation
{
    [Xunit.Fact]
    public void Runs() => App.Program.Allocate();
}
